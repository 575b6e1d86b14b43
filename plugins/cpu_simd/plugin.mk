SIMD_ISAS := baseline $(if $(filter x86_64-%,$(shell $(CC) -dumpmachine)),avx2 avx512)
SIMD_FLAGS_avx2 := -mavx2 -mfma -mf16c
SIMD_FLAGS_avx512 := $(SIMD_FLAGS_avx2) -mavx512f -mavx512bw -mavx512dq -mavx512vl
SIMD_SOURCES := $(wildcard plugins/cpu_simd/*/*.c plugins/cpu_simd/*/*/*.c)

# Tracking variables through the unrolled kernels would double the time that the compiler takes.
define simd_rule
$(OBJ)/%.$(1).o: %.c $(FLAGS_SETTING)
	$$(call say,CC)
	$(Q)$$(COMPILE) $$(if $$(filter -g,$$(CFLAGS)),-g1) -fno-strict-aliasing -fopenmp-simd -DISA=$(1) $(SIMD_FLAGS_$(1)) -c $$< -o $$@
endef
$(foreach isa,$(SIMD_ISAS),$(eval $(call simd_rule,$(isa))))

$(eval $(call collect,cpu_simd_kernels.h,$(call macro_call,SIMD_KERNEL),$(SIMD_SOURCES)))
$(OBJ)/plugins/cpu_simd/plugin.o: $(GENERATED)/cpu_simd_kernels.h
$(OBJ)/plugins/cpu_simd/plugin.o: OWN_CFLAGS = -DPLUGIN_VERSION='"$(VERSION)"'

$(BUILD)/lib/tenon/cpu_simd.so: $(OBJ)/plugins/cpu_simd/plugin.o \
		$(foreach isa,$(SIMD_ISAS),$(SIMD_SOURCES:%.c=$(OBJ)/%.$(isa).o))
	$(call say,LD)
	$(Q)$(LINK_PLUGIN) $^ -lm -o $@

BACKENDS += cpu_simd
all: $(call plugin_files,cpu_simd)
