# NVCC= leaves the backend out. Machine code is built for each of CUDA_ARCHS, and PTX for the last, which must be the newest.
NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
CUDA_ARCHS ?= 80 90
CUDA_SOURCES := $(wildcard plugins/cuda/*.cu plugins/cuda/*/*.cu)
CUDA_LIB_DIR = $(dir $(realpath $(NVCC)))../lib64
CUDA_DEFINES = -std=c++20 $(TENON_CFLAGS) -I$(GENERATED) -DPLUGIN_VERSION='"$(VERSION)"'

NVCC_CODE = -O3 -lineinfo $(foreach arch,$(CUDA_ARCHS),-gencode arch=compute_$(arch),code=sm_$(arch))

# No contraction on either side, so that the bits are those of the CPU backends.
NVCC_FLAGS = $(CUDA_DEFINES) -DPLUGIN_ARCHITECTURES='"$(CUDA_ARCHS:%=sm_%)"' --fmad=false $(NVCC_CODE) \
	-gencode arch=compute_$(lastword $(CUDA_ARCHS)),code=compute_$(lastword $(CUDA_ARCHS)) \
	-Xcompiler -fPIC,-fvisibility=hidden,-ffp-contract=off,-fno-tree-slp-vectorize,-Wall $(if $(WERROR),-Werror all-warnings)

$(eval $(call collect,cuda_kernels.h,$(call macro_call,CUDA_KERNEL),$(CUDA_SOURCES)))
$(OBJ)/plugins/cuda/plugin.o $(OBJ)/plugins/cuda/plugin.host.o: $(GENERATED)/cuda_kernels.h

$(OBJ)/%.o: %.cu $(call setting,cuda,$(NVCC) $(CUDA_ARCHS) $(NVCC_CODE))
	$(call say,NVCC)
	$(Q)$(NVCC) $(NVCC_FLAGS) -MMD -MP -c $< -o $@

# The static runtime needs no driver to load. The run path is for cuSOLVER and cuBLAS, which are opened later.
NOTICE_cudart ?= $(firstword $(wildcard $(addprefix $(CUDA_LIB_DIR)/../,EULA.txt LICENSE dist-info/nvidia_cuda_runtime*/licenses/*) \
	/usr/share/doc/cuda-cudart-dev-*/copyright /usr/share/doc/nvidia-cuda-dev/copyright))
$(BUILD)/lib/tenon/cuda.so: $(call objects,$(CUDA_SOURCES))
	$(call say,LD)
	$(Q)$(LINK_PLUGIN) $^ -L$(CUDA_LIB_DIR) -Wl,-rpath,$(abspath $(CUDA_LIB_DIR)) -lcudart_static -lstdc++ -ldl -lrt -lpthread -lm -o $@

ifneq ($(if $(NVCC),$(shell command -v $(NVCC))),)
BACKENDS += cuda
all: $(call plugin_files,cuda)
else
$(eval $(call leave_out,cuda,it needs nvcc))
endif
