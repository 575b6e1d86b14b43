# `make lint` checks the format and runs the linters. `make format` rewrites the sources.
# `make compile_commands.json` gives editors the linter's flags.

C_FILES := $(shell find $(wildcard core conformance graph plugins tools bench tests examples) -path tests/abi/v1 -prune -o \( -name '*.c' -o -name '*.h' -o -name '*.cu' -o -name '*.cuh' \) -print)
TIDIED := $(filter-out $(if $(PROVIDER),,tools/onnxruntime/runtime/% %/provider_host.c),$(filter %.c,$(C_FILES)))

# The analyzer gets a smaller budget for each function than its default, which takes too long for CI.
ANALYZER_FLAGS := -Xclang -analyzer-config -Xclang max-nodes=12000
TIDY_FLAGS = $(C_DIALECT) -Icore -iquote . $(CORE_PATHS) $(GRAPH_DEFINES) -DPLUGIN_VERSION='""' -DODDITY='""' -DWITH_OP -DWITH_AVX -fopenmp $(TIDY_ISA) $(ORT_CFLAGS) -isystem '$(PYTHON_HEADERS)' $(OWN_CFLAGS)

# Going through <immintrin.h> takes several times as long as a file does, so only those with AVX code of their own get it.
TIDY_ISA = -DISA=baseline
AVX_SOURCES := $(shell grep -lE 'AVX|_mm256_|_mm512_|"(lanes|plain|half|int8|vec_transpose|gaussian_math)\.h"' $(SIMD_SOURCES))
$(AVX_SOURCES:%=tidy/%) $(AVX_SOURCES:%=command/%): TIDY_ISA = -DISA=avx512 $(SIMD_FLAGS_avx512)
tidy/%_real.c command/%_real.c: TIDY_FLAGS += -DREAL_BITS=32

.PHONY: lint format check-format check-layers check-api-reference $(TIDIED:%=tidy/%)
lint: check-format check-layers check-api-reference $(TIDIED:%=tidy/%)

check-layers:
	@tests/layers.sh

# Each function of tenon.h must have its row in the reference, and each row its function.
API_REFERENCE := docs/api-reference.md
check-api-reference:
	@odd=$$({ grep -zoP '\nTN_EXPORT [^(]*\b\Ktn_\w+(?=\()' core/include/tenon/tenon.h | tr '\0' '\n'; \
	    grep -oP '^\| `\Ktn_\w+(?=\()' $(API_REFERENCE) | sort -u; } | sort | uniq -u); \
	[ -z "$$odd" ] || { echo 'Only one of tenon.h and $(API_REFERENCE) has' $$odd >&2; exit 1; }

check-format:
	@clang-format --dry-run --Werror $(C_FILES)

$(TIDIED:%=tidy/%): tidy/%: $(LISTS)
	@found=$$(clang-tidy --quiet $* -- $(ANALYZER_FLAGS) $(TIDY_FLAGS) 2>&1) || { echo "$$found"; exit 1; }

format:
	@clang-format -i $(C_FILES)

# ---- The compilation database. It is not recorded from a build, whose precompiled headers clang cannot read. ----
COMMANDS := $(addprefix command/,$(TIDIED) $(CUDA_HOST_SOURCES))
.PHONY: compile_commands.json $(COMMANDS)
compile_commands.json: $(LISTS)
	@$(MAKE) -s -j1 $(COMMANDS) | sed '1s/^/[/; $$!s/$$/,/; $$s/$$/]/' >$@

# Each prints one entry. CUDA files get the flags of their build for the host.
command/%.c: COMMAND = cc $(TIDY_FLAGS) $(WARNINGS)
command/%.cu: COMMAND = c++ -x c++ $(CUDA_HOST_FLAGS)
json_strings = printf '%s\n' $(1) | sed 's/["\\]/\\&/g; s/.*/"&"/' | paste -sd,
$(COMMANDS): command/%:
	@printf '{"directory": "%s", "file": "$*", "arguments": [%s]}\n' '$(CURDIR)' "$$($(call json_strings,$(COMMAND) -c $*))"
