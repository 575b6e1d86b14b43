# `make gpu-check` is everything that needs a GPU. `make gpu-bundle` packs the source with what a GPU machine lacks.
COMPUTE_SANITIZER ?= $(dir $(realpath $(NVCC)))compute-sanitizer
UNDER_SANITIZER = $(COMPUTE_SANITIZER) --target-processes all --error-exitcode 1 --report-api-errors no

GPU_STEPS := gpu-conform gpu-memcheck gpu-racecheck gpu-synccheck gpu-streams gpu-bench
SANITIZED_LABELS := paddle,known,layouts,rank-16,many-rows,ranges

# The steps run one at a time, and one that fails does not stop the others.
.PHONY: gpu-check gpu-bundle $(GPU_STEPS)
gpu-check: all
	@$(TENON) backends
	@$(MAKE) -j1 --keep-going --old-file=all $(GPU_STEPS)

$(GPU_STEPS): all
# One operator at a time, so that results come as it goes. GPU_OPS="cumsum pad" chooses some.
GPU_OPS ?= $(shell sed 's/ENTRY(\(.*\))/\1/' $(GENERATED)/cuda_kernels.h)
gpu-conform:
	@status=0; for op in $(GPU_OPS); do $(TENON) conform cuda --op $$op || status=1; done; exit $$status
gpu-memcheck:
	$(UNDER_SANITIZER) --tool memcheck $(TENON) conform cuda --dtype u8,f32 --label $(SANITIZED_LABELS) --timeout 120
gpu-racecheck gpu-synccheck: gpu-%:
	$(UNDER_SANITIZER) --tool $* $(TENON) conform cuda --calls tests/fixtures/cuda_calls.txt --timeout 120
gpu-streams:
	$(PYTHON_PATHS) $(PYTHON) tests/gpu_streams.py
# GPU_BENCH="cumsum eigvals" keeps the rows with one of these words.
gpu-bench:
	$(PYTHON_PATHS) $(PYTHON) -m bench.gpu $(GPU_BENCH)

# Static libraries, so that the GPU machine links them against its own libc.
BUNDLED_LIBRARIES = libinih.a libjansson.a libmd.a liblapacke.a libopenblas.a libcmocka.so libcmocka.so.0 libgfortran.so.5 libquadmath.so.0
BUNDLED_HEADERS = ini.h jansson.h sha2.h lapacke.h cblas.h cmocka.h
BUNDLE := $(BUILD)/tenon-gpu

gpu-bundle: $(PYTHON_NATIVE)
	rm -rf $(BUNDLE) && mkdir -p $(BUNDLE)/deps/include $(BUNDLE)/deps/lib
	tar -c $(SOURCE_FILES) | tar -x -C $(BUNDLE)
	cp $(PYTHON_NATIVE) $(BUNDLE)/$(PYTHON_NATIVE)
	cp $(foreach library,$(BUNDLED_LIBRARIES),$(wildcard $(shell $(CC) -print-file-name=$(library)))) $(BUNDLE)/deps/lib
	cp $$($(CC) -M $(BUNDLED_HEADERS:%=-include %) -x c /dev/null | grep -oE '[^ ]*/(ini|jansson|sha2|lapack|cblas|openblas|cmocka)[a-z_]*\.h' | sort -u) $(BUNDLE)/deps/include
	$(foreach name,inih Jansson libmd OpenBLAS LAPACKE,install -D -m 644 $(NOTICE_$(name)) $(BUNDLE)/deps/notices/$(name).txt &&) true
	printf '%s\n' 'CPPFLAGS += -isystem deps/include' 'LDFLAGS += -Ldeps/lib -Wl,--disable-new-dtags,-rpath,$$(CURDIR)/deps/lib' >$(BUNDLE)/local.mk
	tar -czf $(BUNDLE).tar.gz -C $(BUILD) tenon-gpu
	@du -h $(BUNDLE).tar.gz
