REF_SOURCES := $(wildcard plugins/cpu_ref/*/*.c)

$(eval $(call collect,cpu_ref_kernels.h,$(call macro_call,REF_KERNEL),$(REF_SOURCES)))
$(OBJ)/plugins/cpu_ref/plugin.o: $(GENERATED)/cpu_ref_kernels.h
$(OBJ)/plugins/cpu_ref/plugin.o: OWN_CFLAGS = -DPLUGIN_VERSION='"$(VERSION)"'

# Private copies, so that our thread setting does not reach the host program's OpenBLAS, and a LAPACK in the host's
# global scope does not capture our calls.
LAPACK_LIBS ?= -l:liblapacke.a -l:libopenblas.a -Wl,--as-needed -l:libgfortran.so.5 -lpthread -lm

# The functions that blas.c stands in for.
REF_LIBS = $(foreach name,openblas_num_threads_env blas_memory_alloc blas_memory_free malloc,-Wl,--wrap=$(name)) $(LAPACK_LIBS)

$(BUILD)/lib/tenon/cpu_ref.so: $(call objects,plugins/cpu_ref/plugin.c $(REF_SOURCES))
	$(call say,LD)
	$(Q)$(LINK_PLUGIN) $^ $(REF_LIBS) -o $@

ifneq ($(and $(call has_header,lapacke.h),$(call has_header,cblas.h)),)
BACKENDS += cpu_ref
all: $(call plugin_files,cpu_ref)
else
$(eval $(call leave_out,cpu_ref,it needs liblapacke-dev and libopenblas-dev; `make setup` installs them))
endif
