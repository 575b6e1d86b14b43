// Launching kernels, and listing them. threads.cuh says what a kernel is. The same source also runs on the
// host, where the tests supply <cuda_runtime.h>.
#pragma once

#include <tenon/kernel/convert.h>
#include <tenon/kernel/loop.h>

#include "status.cuh"
#include "threads.cuh"

// A kernel that needs more shared memory must opt in.
constexpr size_t DEFAULT_SHARED_BYTES = 48 << 10;

// So many threads, with a few loads each in flight, keep the memory of a large GPU busy.
constexpr int64_t SATURATING_THREADS = 1 << 17;

struct grid {
    int64_t blocks;
    int threads = THREADS;
    size_t shared_bytes = 0;
};

// A grid of at least so many threads. A lone block has only the warps that it needs.
inline grid grid_for(int64_t threads) {
    return {.blocks = divide_up(threads, THREADS),
            .threads = static_cast<int>(imin(divide_up(threads, WARP) * WARP, THREADS))};
}

// A grid in which each thread takes `unroll` items, THREADS apart.
inline grid grid_for(int64_t items, int unroll) {
    return {.blocks = divide_up(items, int64_t{unroll} * THREADS), .threads = grid_for(items).threads};
}

inline tn_status max_shared_bytes(const tn_call *call, int *bytes) {
    return CUDA(call->host, cudaDeviceGetAttribute, bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin,
                call->device.index);
}

#ifdef __CUDACC__
template <class Kernel>
__global__ void __launch_bounds__(THREADS) run_blocks(const __grid_constant__ Kernel kernel, int64_t first) {
    extern __shared__ __align__(16) char shared[];
    kernel(block{.index = first + blockIdx.x, .threads = static_cast<int>(blockDim.x), .shared = shared});
}

template <class Kernel>
const void *entry_point() {
    return reinterpret_cast<const void *>(run_blocks<Kernel>);
}
#else
template <class Kernel>
void run_block(void **arguments, int64_t index, int threads, char *shared) {
    const Kernel &kernel = *static_cast<const Kernel *>(arguments[0]);
    kernel(
        block{.index = *static_cast<int64_t *>(arguments[1]) + index, .threads = threads, .shared = shared});
}

template <class Kernel>
const void *entry_point() {
    static const emulated_kernel entry = {.run = run_block<Kernel>,
                                          .argument_bytes = {sizeof(Kernel), sizeof(int64_t)}};
    return &entry;
}
#endif

tn_status launch_entry(const tn_call *call, grid size, const void *entry, const void *kernel);

template <class Kernel>
tn_status launch(const tn_call *call, grid size, const Kernel &kernel) {
    static_assert(sizeof kernel <= 4000, "a kernel's parameters are limited to 4 KiB");
    return launch_entry(call, size, entry_point<Kernel>(), &kernel);
}

template <class Body>
struct index_kernel {
    Body body;
    int64_t count;

    DEVICE void operator()(const block &this_block) const {
        this_block.each_thread([&](int thread) {
            int64_t index = this_block.index * THREADS + thread;
            if (index < count)
                body(index);
        });
    }
};

// One thread for each index below `count`.
template <class Body>
tn_status launch_each(const tn_call *call, int64_t count, const Body &body) {
    return launch(call, grid_for(count), index_kernel<Body>{.body = body, .count = count});
}

// An operator's two functions. plugin.cu makes the call's device current around both.
struct operation {
    tn_status (*run)(const tn_call *call);
    tn_status (*prepare)(const tn_call *call, tn_prepared *prepared);
};

// The last arguments are the dtypes, and `prepare_function` may be null. The build lists every kernel that is
// defined with one of these macros at the start of a line.
#define CUDA_KERNEL_OF_VERSION(name, version, prepare_function, run_function, ...)                           \
    extern const tn_dtype dtypes_of_##name[] = {__VA_ARGS__, 0};                                             \
    extern const uint32_t version_of_##name = version;                                                       \
    extern const operation cuda_##name = {.run = run_function, .prepare = prepare_function}
#define CUDA_KERNEL(name, ...) CUDA_KERNEL_OF_VERSION(name, 1, __VA_ARGS__)
