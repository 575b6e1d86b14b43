# The checks that need more than the compiler: the ABI, the install, fuzzing, oneDNN 3 and another architecture.

# ---- The frozen ABI. After adding to the API, `make abi-baseline` records it. ----
V1 := -Itests/abi/v1
ABI_TYPES := --headers-dir core/include/tenon --drop-private-types
EXPORTS = nm -D --defined-only --format=just-symbols $(LIBTENON) | LC_ALL=C sort

$(BUILD)/tests/v1_%.so: tests/fixtures/%.c
	$(call say,CC)
	$(Q)$(LINK_SHARED) $(V1) -fPIC -fvisibility=hidden $< -o $@

$(BUILD)/tests/v1_first: examples/first.c $(LIBTENON)
	$(call say,CC)
	$(Q)$(LINK) $(V1) $< $(USE_LIBTENON) -o $@

test_frozen: $(addprefix $(BUILD)/tests/v1_,mock.so old_kernels.so first)

.PHONY: check-abi abi-baseline test-install test-wheel fuzz test-onednn3 test-aarch64
check-abi: $(LIBTENON)
	$(CC) -std=c11 -fsyntax-only $(V1) tests/abi/layout.c
	$(CC) -std=c11 -fsyntax-only -Wpedantic -Wpadded -Werror $(TENON_CFLAGS) $(wildcard tests/abi/layout*.c)
	$(CXX) -std=c++17 -fsyntax-only -Wall -Werror $(TENON_CFLAGS) $(addprefix -include ,$(wildcard core/include/tenon/kernel/*.h)) -x c++ tests/abi/layout.c
	$(EXPORTS) | diff tests/abi/exports.txt -
	abidiff --no-added-syms --no-architecture $(subst -dir,-dir2,$(ABI_TYPES)) tests/abi/libtenon.abi $(LIBTENON)

abi-baseline: $(LIBTENON)
	$(EXPORTS) >tests/abi/exports.txt
	abidw $(ABI_TYPES) --no-corpus-path --no-comp-dir-path --no-show-locs --no-elf-needed --drop-undefined-syms --out-file tests/abi/libtenon.abi $(LIBTENON)

OPENCL_CONFORM ?= --depth 1 --without $(COSTLY)
test-install: all fixtures
	OPENCL_CONFORM='$(OPENCL_CONFORM)' tests/install.sh $(BUILD)

# It builds in build/, and so finds the objects there.
test-wheel: all
	tests/wheel.sh

# ---- Fuzzing. The seeds are the shipped config and a few outputs of the command. ----
FUZZ := $(BUILD)/fuzz
FUZZ_SECONDS ?= 5
FUZZ_CC = clang $(C_DIALECT) -Icore -iquote . $(CORE_PATHS) -O1 -g -fno-sanitize-recover=all

$(FUZZ)/%.o: %.c | $(LISTS)
	$(call say,CC)
	$(Q)$(FUZZ_CC) -fsanitize=fuzzer-no-link,address,undefined -MMD -MP -c $< -o $@

$(FUZZ)/fuzz_%: $(FUZZ)/tests/fuzz/%.o $(patsubst %.c,$(FUZZ)/%.o,$(CORE_SOURCES) $(CHECK_SOURCES) $(addprefix conformance/io/,text_file.c npy.c program.c escape.c))
	$(call say,LD)
	$(Q)$(FUZZ_CC) -fsanitize=fuzzer,address,undefined $^ -linih -lm -o $@

$(FUZZ)/seeded: all
	@mkdir -p $(addprefix $(FUZZ)/corpus/,npy config call list)
	@split -l 1 tests/fixtures/calls.txt $(FUZZ)/corpus/list/
	@cp conf/tenon.ini conf/tenon.d/*.ini $(FUZZ)/corpus/config
	@for dtype in bf16 f32 c128; do $(TENON) run gaussian shape=2,3 seed=1 dtype=$$dtype -o $(FUZZ)/corpus/npy/$$dtype; done
	@sed 's/False/True /; s/<f4/>f4/' $(FUZZ)/corpus/npy/f32 >$(FUZZ)/corpus/npy/fortran

fuzz: fuzz-npy fuzz-config fuzz-call fuzz-list
fuzz-%: $(FUZZ)/fuzz_% $(FUZZ)/seeded
	@$< -seed=1 -max_total_time=$(FUZZ_SECONDS) -close_fd_mask=2 -artifact_prefix=$(FUZZ)/ $(FUZZ)/corpus/$* 2>$<.log || { tail -40 $<.log; exit 1; }
	@echo "fuzz $*: $$(tail -1 $<.log)"

-include $(shell find $(FUZZ) -name '*.d' 2>/dev/null)

# ---- cpu_onednn on conda-forge's oneDNN 3. Debian's is version 2. ----
ONEDNN3 := $(BUILD)/onednn3

$(ONEDNN3)/prefix/include/dnnl.h: | $(VENV)/test.installed
	$(VENV)/bin/python tests/conda_install.py $(ONEDNN3)/prefix 'onednn 3.* omp*'

test-onednn3: all $(ONEDNN3)/prefix/include/dnnl.h
	$(MAKE) BUILD=$(ONEDNN3) ONEDNN=$(ONEDNN3)/prefix $(ONEDNN3)/lib/tenon/cpu_onednn.so
	$(TENON) conform $(ONEDNN3)/lib/tenon/cpu_onednn.so --depth 1 --without $(COSTLY)

# ---- The core and cpu_simd on aarch64, under qemu-user. ----
CROSS := build-aarch64
CROSS_TESTS := $(addprefix $(CROSS)/tests/test_,api checksums clip convert frame gaussian requantize stream)

test-aarch64:
	$(MAKE) BUILD=$(CROSS) CC=aarch64-linux-gnu-gcc $(CROSS_TESTS) $(addprefix $(CROSS)/,lib/tenon/cpu_simd.so etc/tenon/tenon.d/cpu_simd.ini)
	for test in $(CROSS_TESTS); do ONLY_SETUP=baseline qemu-aarch64 $$test || exit 1; done
