# `make lint` checks the format and runs the linters. `make format` rewrites the sources.

C_FILES := $(shell find $(wildcard core conformance graph plugins tools bench tests examples) -path tests/abi/v1 -prune -o \( -name '*.c' -o -name '*.h' -o -name '*.cu' -o -name '*.cuh' \) -print)
TIDIED := $(filter-out $(if $(PROVIDER),,tools/onnxruntime/runtime/% %/provider_host.c),$(filter %.c,$(C_FILES)))

# The analyzer gets a smaller budget for each function than its default, which takes too long for CI.
TIDY_FLAGS = -Xclang -analyzer-config -Xclang max-nodes=12000 $(C_DIALECT) -Icore -iquote . $(CORE_PATHS) $(GRAPH_DEFINES) -DPLUGIN_VERSION='""' -DODDITY='""' -DWITH_OP -DWITH_AVX -fopenmp $(TIDY_ISA) $(ORT_CFLAGS) -isystem '$(PYTHON_HEADERS)' $(OWN_CFLAGS)

# Going through <immintrin.h> takes several times as long as a file does, so only those with AVX code of their own get it.
TIDY_ISA = -DISA=baseline
$(addprefix tidy/,$(shell grep -lE 'AVX|_mm256_|_mm512_|"(lanes|lines|vec_transpose|gaussian_math)\.h"' $(SIMD_SOURCES))): TIDY_ISA = -DISA=avx512 $(SIMD_FLAGS_avx512)
tidy/%_real.c: TIDY_FLAGS += -DREAL_BITS=32

.PHONY: lint format check-format check-layers $(TIDIED:%=tidy/%)
lint: check-format check-layers $(TIDIED:%=tidy/%)

check-layers:
	@tests/layers.sh

check-format:
	@clang-format --dry-run --Werror $(C_FILES)

$(TIDIED:%=tidy/%): tidy/%: $(LISTS)
	@found=$$(clang-tidy --quiet $* -- $(TIDY_FLAGS) 2>&1) || { echo "$$found"; exit 1; }

format:
	@clang-format -i $(C_FILES)
