// Launching kernels, and checking CUDA calls.
//
// A kernel is a struct whose call operator does one block's work, as a series of `block.each` phases with a
// barrier after each. In that form the same source also runs on the host, where the tests supply
// <cuda_runtime.h>.
#pragma once

#include <cuda_runtime.h>

#include <tenon/kernel/convert.h>
#include <tenon/kernel/loop.h>
#include <tenon/plugin.h>

#define DEVICE __host__ __device__ __forceinline__

#define TRY(expression)                                                                                      \
    do {                                                                                                     \
        tn_status tried = (expression);                                                                      \
        if (tried != TN_OK)                                                                                  \
            return tried;                                                                                    \
    } while (0)

// Clears an error that is not sticky, so that the caller can go on after running out of memory.
inline tn_status check(const tn_host *host, cudaError_t error, const char *function_name) {
    if (error == cudaSuccess)
        return TN_OK;
    cudaGetLastError();
    tn_status status = error == cudaErrorMemoryAllocation ? TN_OUT_OF_MEMORY : TN_FAILED;
    return tn_fail(host, status, "%s: %s", function_name, cudaGetErrorString(error));
}

#define CUDA(host, function, ...) check(host, function(__VA_ARGS__), #function)

// Does `action` with a device current, and puts the caller's back.
template <class Action>
tn_status on_device(const tn_host *host, int index, Action action) {
    int caller_device = 0;
    TRY(CUDA(host, cudaGetDevice, &caller_device));
    if (caller_device == index)
        return action();
    TRY(CUDA(host, cudaSetDevice, index));
    tn_status status = action();
    tn_status restored = CUDA(host, cudaSetDevice, caller_device);
    return status != TN_OK ? status : restored;
}

inline cudaStream_t stream_of(const tn_call *call) {
    return static_cast<cudaStream_t>(call->stream);
}

DEVICE int64_t divide_up(int64_t a, int64_t b) {
    return a / b + (a % b != 0);
}

DEVICE int64_t lesser(int64_t a, int64_t b) {
    return a < b ? a : b;
}

struct block {
    int64_t index;
    int threads;
    char *shared;

    template <class Phase>
    DEVICE void each(Phase phase) const {
#ifdef __CUDA_ARCH__
        phase(static_cast<int>(threadIdx.x));
        __syncthreads();
#else
        // Any order must do, and an alternating one shows a missing barrier.
        for (int thread = 0; thread < threads; thread++)
            phase(index % 2 ? threads - 1 - thread : thread);
#endif
    }
};

constexpr int THREADS = 256;
constexpr int MOST_SHARED_BYTES = 48 << 10;

struct grid {
    int64_t blocks;
    int threads = THREADS;
    size_t shared_bytes = 0;
};

#ifdef __CUDACC__
template <class Kernel>
__global__ void run_blocks(const __grid_constant__ Kernel kernel, int64_t blocks) {
    extern __shared__ __align__(16) char shared[];
    for (int64_t index = blockIdx.x; index < blocks; index += gridDim.x)
        kernel(block{.index = index, .threads = static_cast<int>(blockDim.x), .shared = shared});
}
#endif

template <class Kernel>
tn_status launch(const tn_call *call, grid size, const Kernel &kernel) {
    static_assert(sizeof kernel <= 4000, "a kernel's parameters are limited to 4 KiB");
    if (size.blocks == 0)
        return TN_OK;
#ifdef __CUDACC__
    void *arguments[] = {const_cast<Kernel *>(&kernel), &size.blocks};
    unsigned launched_blocks = static_cast<unsigned>(lesser(size.blocks, INT32_MAX));
    return CUDA(call->host, cudaLaunchKernel, reinterpret_cast<const void *>(run_blocks<Kernel>),
                dim3(launched_blocks), dim3(size.threads), arguments, size.shared_bytes, stream_of(call));
#else
    return CUDA(call->host, emulate_launch, size.blocks, size.threads, size.shared_bytes, stream_of(call),
                [=](int64_t index, char *shared) {
                    kernel(block{.index = index, .threads = size.threads, .shared = shared});
                });
#endif
}

template <class Body>
struct index_kernel {
    Body body;
    int64_t count;

    DEVICE void operator()(const block &this_block) const {
        this_block.each([&](int thread) {
            int64_t index = this_block.index * THREADS + thread;
            if (index < count)
                body(index);
        });
    }
};

// One thread for each index below `count`.
template <class Body>
tn_status launch_each(const tn_call *call, int64_t count, const Body &body) {
    return launch(call, {.blocks = divide_up(count, THREADS)},
                  index_kernel<Body>{.body = body, .count = count});
}

DEVICE void lower_atomically(uint64_t *minimum, uint64_t value) {
#ifdef __CUDA_ARCH__
    atomicMin(reinterpret_cast<unsigned long long *>(minimum), value);
#else
    if (value < *minimum)
        *minimum = value;
#endif
}

// The kernels. plugin.cu makes the call's device current around both functions.
struct operation {
    tn_status (*run)(const tn_call *call);
    tn_status (*prepare)(const tn_call *call, tn_prepared *prepared);
};

// The last arguments are the dtypes, and `prepare_function` may be null. The build lists every kernel that is
// defined with one of these at the start of a line.
#define CUDA_KERNEL_OF_VERSION(name, version, prepare_function, run_function, ...)                           \
    extern const tn_dtype dtypes_of_##name[] = {__VA_ARGS__, 0};                                             \
    extern const uint32_t version_of_##name = version;                                                       \
    extern const operation cuda_##name = {.run = run_function, .prepare = prepare_function}
#define CUDA_KERNEL(name, ...) CUDA_KERNEL_OF_VERSION(name, 1, __VA_ARGS__)
