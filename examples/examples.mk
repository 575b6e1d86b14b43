JOBS := int8_network roots asian_option

ifneq ($(and $(call has_header,sndfile.h),$(call has_header,png.h)),)
JOBS += log_mel
else
$(eval $(call leave_out,log_mel,the example needs libsndfile1-dev and libpng-dev))
endif

$(JOBS:%=$(OBJ)/examples/%.o): OWN_CFLAGS = -Wno-missing-field-initializers
$(JOBS:%=$(BUILD)/examples/%): $(OBJ)/examples/job.o
$(BUILD)/examples/log_mel: EXAMPLE_LIBS = -lsndfile -lpng

$(BUILD)/examples/%: $(OBJ)/examples/%.o $(LIBTENON)
	$(call say,LD)
	$(Q)$(LINK) $(filter %.o,$^) $(USE_LIBTENON) $(EXAMPLE_LIBS) -o $@

all: $(patsubst %,$(BUILD)/examples/%,first demo $(JOBS))

# The demo builds two backends and names them, so that it never meets what an earlier build has left of the others.
DEMO_BACKENDS := cpu_simd cpu_ref
.PHONY: demo
demo: $(BUILD)/examples/demo $(foreach name,$(DEMO_BACKENDS),$(if $(filter $(name),$(BACKENDS)),$(call plugin_files,$(name)),without-$(name)))
	TENON_BACKEND='$(DEMO_BACKENDS)' $<
