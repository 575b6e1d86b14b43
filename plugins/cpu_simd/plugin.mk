# WITH_AVX= builds only the baseline kernels, in a quarter of the time.
WITH_AVX ?= $(filter x86_64-%,$(shell $(CC) -dumpmachine))
SIMD_ISAS := baseline $(if $(WITH_AVX),avx2 avx512)
SIMD_FLAGS_avx2 := -mavx2 -mfma -mf16c
SIMD_FLAGS_avx512 := $(SIMD_FLAGS_avx2) -mavx512f -mavx512bw -mavx512dq -mavx512vl
SIMD_SOURCES := $(wildcard plugins/cpu_simd/*/*.c plugins/cpu_simd/*/*/*.c plugins/cpu_simd/*/*/*/*.c)

# A file NAME_real.c is compiled for f32 and again for f64. engine/real.h has its types.
SIMD_REAL_SOURCES := $(filter %_real.c,$(SIMD_SOURCES))
SIMD_UNITS := $(basename $(filter-out $(SIMD_REAL_SOURCES),$(SIMD_SOURCES))) $(SIMD_REAL_SOURCES:.c=.f32) $(SIMD_REAL_SOURCES:.c=.f64)

# Tracking variables through the unrolled kernels would double the time that the compiler takes.
simd_compile = $(COMPILE) $(if $(filter -g,$(CFLAGS)),-g1) -fno-strict-aliasing -fopenmp-simd -DISA=$(1) $(SIMD_FLAGS_$(1))

# Reading <immintrin.h> takes longer than compiling most of these files, so that is done once for each ISA.
intrinsics = $(if $(SIMD_FLAGS_$(1)),$(GENERATED)/intrinsics_$(1).h)
$(GENERATED)/intrinsics_%.h.gch: $(FLAGS_SETTING)
	$(call say,CC)
	$(Q)echo '#include <immintrin.h>' >$(basename $@)
	$(Q)$(call simd_compile,$*) -x c-header $(basename $@) -o $@

define simd_rule
$(OBJ)/%$(2).$(1).o: %.c $(FLAGS_SETTING) $(addsuffix .gch,$(call intrinsics,$(1)))
	$$(call say,CC)
	$(Q)$$(call simd_compile,$(1)) $(addprefix -include ,$(call intrinsics,$(1))) $(3) -c $$< -o $$@
endef
$(foreach isa,$(SIMD_ISAS),$(eval $(call simd_rule,$(isa))) \
    $(foreach bits,32 64,$(eval $(call simd_rule,$(isa),.f$(bits),-DREAL_BITS=$(bits)))))

$(eval $(call collect,cpu_simd_kernels.h,$(call macro_call,SIMD_KERNEL),$(SIMD_SOURCES)))
$(OBJ)/plugins/cpu_simd/plugin.o: $(GENERATED)/cpu_simd_kernels.h $(call setting,isas,$(SIMD_ISAS))
$(OBJ)/plugins/cpu_simd/plugin.o: OWN_CFLAGS = -DPLUGIN_VERSION='"$(VERSION)"' $(if $(WITH_AVX),-DWITH_AVX)

$(BUILD)/lib/tenon/cpu_simd.so: $(OBJ)/plugins/cpu_simd/plugin.o \
		$(foreach isa,$(SIMD_ISAS),$(SIMD_UNITS:%=$(OBJ)/%.$(isa).o))
	$(call say,LD)
	$(Q)$(LINK_PLUGIN) $^ -lm -o $@

BACKENDS += cpu_simd
all: $(call plugin_files,cpu_simd)
