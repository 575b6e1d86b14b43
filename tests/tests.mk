TESTS := $(patsubst tests/%.c,%,$(wildcard tests/test_*.c))
ODDITIES := crash exports forks future hang longer no_entry no_size null_device null_kernels null_op null_run shorter unresolved
FIXTURES := $(patsubst %,$(BUILD)/tests/%.so,mock faulty hardware blocked_only cuda_host device_gather lazy_device matmul_only packer small_devices vendor vendor_kernel $(ODDITIES:%=odd_%))

$(OBJ)/tests/test_%.o: OWN_CFLAGS = -Wno-missing-field-initializers $(if $(SANITIZE),-DSANITIZED=1) \
	$(if $(filter thread,$(SANITIZE)),-DTHREAD_SANITIZED=1)
$(BUILD)/tests/test_eigvals: TEST_LIBS = -llapacke
$(BUILD)/tests/test_threads: $(call objects,core/base/pool.c core/base/cpu_limits.c core/base/affinity.c)

$(BUILD)/tests/test_graph: $(GRAPH_OBJECTS)

$(BUILD)/tests/test_%: $(OBJ)/tests/test_%.o $(OBJ)/tests/support.o $(LIBTENON)
	$(call say,LD)
	$(Q)$(LINK) $(filter %.o,$^) $(USE_LIBTENON) -lcmocka $(TEST_LIBS) -o $@

$(BUILD)/tests/%.so: $(OBJ)/tests/fixtures/%.o
	$(call say,LD)
	$(Q)$(LINK_SHARED) $^ -lm -o $@

$(call objects,$(wildcard tests/fixtures/faulty*.c)): $(GENERATED)/cpu_ref_kernels.h
$(OBJ)/tests/fixtures/faulty_openmp.o: OWN_CFLAGS = -fopenmp
$(BUILD)/tests/faulty.so: $(call objects,$(wildcard tests/fixtures/faulty*.c) $(REF_SOURCES))
	$(call say,LD)
	$(Q)$(LINK_SHARED) $^ $(REF_LIBS) -fopenmp -o $@

$(OBJ)/tests/fixtures/hardware.o: $(GENERATED)/cpu_ref_kernels.h
$(BUILD)/tests/hardware.so: $(call objects,$(wildcard tests/fixtures/hardware*.c) $(REF_SOURCES))
	$(call say,LD)
	$(Q)$(LINK_SHARED) $^ $(REF_LIBS) -o $@

$(BUILD)/tests/blocked_only.so: $(call objects,tests/fixtures/blocked_only.c $(REF_SOURCES))
	$(call say,LD)
	$(Q)$(LINK_SHARED) $^ $(REF_LIBS) -o $@

$(OBJ)/tests/fixtures/small_devices.o: $(GENERATED)/cpu_ref_kernels.h
$(BUILD)/tests/small_devices.so: $(call objects,tests/fixtures/small_devices.c tests/fixtures/small_replay.c $(REF_SOURCES))
	$(call say,LD)
	$(Q)$(LINK_SHARED) $^ $(REF_LIBS) -o $@

$(BUILD)/tests/vendor_kernel.so: tests/fixtures/vendor.c $(PUBLIC_HEADERS)
	$(call say,CC)
	$(Q)$(COMPILE) -shared -DVENDOR_KERNEL_ONLY $< -lm -o $@

$(BUILD)/tests/odd_%.so: tests/fixtures/odd.c $(PUBLIC_HEADERS)
	$(call say,CC)
	$(Q)$(COMPILE) -shared -DODDITY='"$*"' -DODD_$* $< -o $@

ifdef PROVIDER
FIXTURES += $(BUILD)/tests/failing_provider.so $(BUILD)/tests/provider_host

$(BUILD)/tests/failing_provider.so: $(PROVIDER_OBJECTS) $(GRAPH_OBJECTS) $(OBJ)/tests/fixtures/failing_calloc.o $(LIBTENON)
	$(call say,LD)
	$(Q)$(LINK_SHARED) $(filter %.o,$^) -Wl,--wrap=calloc $(USE_LIBTENON) -pthread -o $@

$(OBJ)/tests/fixtures/provider_host.o: OWN_CFLAGS = $(ORT_CFLAGS)
$(BUILD)/tests/provider_host: $(OBJ)/tests/fixtures/provider_host.o
	$(call say,LD)
	$(Q)$(LINK) $^ -ldl -o $@
endif

# The example that docs/writing-a-backend.md describes. `make test-install` builds it as a vendor would.
ifneq ($(call has_header,CL/cl.h),)
FIXTURES += $(BUILD)/tests/opencl.so
$(OBJ)/examples/opencl_backend/device.o: examples/opencl_backend/kernels.cl
$(OBJ)/examples/opencl_backend/device.o: OWN_CFLAGS = -Wa,-Iexamples/opencl_backend
$(BUILD)/tests/opencl.so: $(call objects,$(wildcard examples/opencl_backend/*.c))
	$(call say,LD)
	$(Q)$(LINK_SHARED) $^ -lOpenCL -pthread -o $@
endif

# The CUDA backend's own kernels and launches, built for the host over a stand-in runtime.
CUDA_HOST_SOURCES := $(CUDA_SOURCES) $(wildcard tests/fixtures/cuda_host/*.cu)
CUDA_HOST_FLAGS = $(CUDA_DEFINES) -DPLUGIN_ARCHITECTURES='"host"' -D__CUDA_ARCH_LIST__=800,900 -Itests/fixtures/cuda_host

$(OBJ)/%.host.o: %.cu $(FLAGS_SETTING)
	$(call say,CXX)
	$(Q)$(CXX) -x c++ $(CUDA_HOST_FLAGS) -ffp-contract=off -fno-tree-slp-vectorize -fno-strict-aliasing -fPIC -fvisibility=hidden \
	    -Wall -Wextra $(if $(WERROR),-Werror) $(SANITIZER_FLAGS) $(CPPFLAGS) $(CFLAGS) -O1 -g1 -MMD -MP -c $< -o $@

$(BUILD)/tests/cuda_host.so: $(CUDA_HOST_SOURCES:%.cu=$(OBJ)/%.host.o)
	$(call say,LD)
	$(Q)$(LINK_PLUGIN) $^ $(LAPACK_LIBS) -lstdc++ -o $@

# `make test_clip` runs one program. Its output is held until it ends, so that two at once do not mix.
.PHONY: test fixtures $(TESTS)
DATA_FIXTURES := $(addprefix $(BUILD)/tests/,calls.txt report_1_1.json)
fixtures: $(FIXTURES) $(DATA_FIXTURES)
$(DATA_FIXTURES): $(BUILD)/tests/%: tests/fixtures/%
	$(call say,CP)
	$(Q)cp $< $@

TEST_NEEDS ?= all fixtures
$(TESTS): %: $(BUILD)/tests/% $(TEST_NEEDS)
	@$< >$<.log 2>&1; status=$$?; grep -v '^\[ RUN ' $<.log; exit $$status

# The cases with these labels take three quarters of conformance's time. `make test` keeps some of them for the kernels that pack,
# tile and share out work in their own way, and test-conformance has them all.
COSTLY := production,real-shapes,whole-tiles,past-16-bits,past-20-bits,past-24-bits,threads,reuse,constants,many-plans,exact-sums,needles,combinations,poison
TILED_OPS := matmul,matmul_integer,linear,linear_blocked,attention,conv,max_pool,layer_normalization,reduce_sum,rfft
CONFORM_RUNS := conform-simd conform-tiled conform-ref conform-onednn conform-cuda-host

.PHONY: $(CONFORM_RUNS) conform-costly test-conformance
# They wait for the test programs, so that the long test_faults does not start last and leave a core idle.
$(CONFORM_RUNS): all fixtures $(TESTS:%=$(BUILD)/tests/%)
conform-simd:
	$(TENON) conform cpu_simd --depth 1 --without $(COSTLY)
conform-tiled:
	$(TENON) conform cpu_simd --depth 1 --op $(TILED_OPS) --dtype f32,u8 --label real-shapes,whole-tiles,threads,constants,exact-sums,needles
conform-ref:
	$(TENON) conform cpu_ref --depth 1 --label known,paddle,empty,rank-0,rank-16,random,in-place,special-values
conform-onednn:
ifneq ($(filter cpu_onednn,$(BACKENDS)),)
	$(TENON) conform cpu_onednn --depth 1 --without $(COSTLY)
	$(TENON) conform cpu_onednn --depth 1 --op matmul,conv --label real-shapes,constants
else
	@echo 'conform cpu_onednn is skipped: it is not built'
endif
conform-cuda-host:
	$(TENON) conform $(BUILD)/tests/cuda_host.so --depth 1 --without $(COSTLY),lengths
	$(TENON) conform $(BUILD)/tests/cuda_host.so --depth 1 --dtype u8,f32 --label lengths
	$(TENON) conform $(BUILD)/tests/cuda_host.so --depth 1 --dtype u8,f32 --op cumsum,matmul_integer,reduce_sum --label exact-sums

test: $(TESTS) $(CONFORM_RUNS)

# The costly cases that `make test` leaves out, and the default run of the backends that it checks least. Only cpu_simd gets the
# combinations in every dtype. CONFORM='--dtype f32' narrows the others.
COMBINED := combinations,poison
OTHERS := $(filter cpu_onednn,$(BACKENDS)) $(filter %/opencl.so,$(FIXTURES))
conform-costly: all fixtures
	$(TENON) conform cpu_simd --label $(COSTLY) $(CONFORM)
test-conformance: conform-costly
	$(TENON) conform $(BUILD)/tests/cuda_host.so --label $(subst $(COMBINED),lengths,$(COSTLY)) $(CONFORM)
	$(TENON) conform cpu_ref $(OTHERS) --without $(COMBINED) $(CONFORM)
	$(TENON) conform $(BUILD)/tests/cuda_host.so $(OTHERS) --depth 1 --dtype f32,u8 --label $(COMBINED)

# gcc 12's LeakSanitizer misjudges the thread-local storage of a dlopened library, and crashes at exit.
export ASAN_OPTIONS ?= intercept_tls_get_addr=0

# For builds under a sanitizer. The planted faults include real memory errors, so the tests that use most of them stay out.
SANITIZED_DTYPES ?= u8,bf16,f32
.PHONY: test-sanitized conform-sanitized cpu-core
test-sanitized: $(filter-out test_faults test_designs test_conform,$(TESTS)) conform-sanitized
conform-sanitized: all fixtures
	$(TENON) conform cpu_simd $(BUILD)/tests/cuda_host.so --timeout 60 --depth 1 \
	    --label known,rank-0,empty,in-place,random,special-values,bad-indices,windows
	$(TENON) conform cpu_simd --timeout 60 --depth 1 --dtype $(SANITIZED_DTYPES) --label layouts,lengths,whole-tiles,constants

# TEST_NEEDS=cpu-core is enough for test_threads.
cpu-core: $(call plugin_files,cpu_ref) $(call plugin_files,cpu_simd)

# The full tier, and the planted faults and designs on all their cases.
.PHONY: test-full
test-full: test test-conformance
	HUGE=1 $(BUILD)/tests/test_memory
	$(TENON) conform --full
	$(TENON) conform --full $(BUILD)/tests/cuda_host.so
	SEEDS='1 2 3 4 5 6' $(BUILD)/tests/test_faults
	SEEDS=1 $(BUILD)/tests/test_designs
