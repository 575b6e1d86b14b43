// How threads work together.
//
// A kernel is a struct whose call operator does one block's work, as a series of phases. On a GPU each thread
// goes through it and does its own part of each phase. On the host one thread goes through it, and a phase is
// a loop. So what lies between phases must be the same for all threads, and must write no memory.
#pragma once

#include <cuda_runtime.h>
#include <stdint.h>
#include <string.h>
#include <type_traits>

#define DEVICE __host__ __device__ __forceinline__

// An array stays in registers only if its loops are unrolled.
#ifdef __CUDA_ARCH__
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#else
#define UNROLLED
#define ROLLED
#endif

constexpr int THREADS = 256;
constexpr int WARP = 32;

DEVICE int64_t divide_up(int64_t a, int64_t b) {
    return a / b + (a % b != 0);
}

// CUDA has min and max, but they are ambiguous between int and int64_t.
DEVICE int64_t imin(int64_t a, int64_t b) {
    return a < b ? a : b;
}

DEVICE int64_t imax(int64_t a, int64_t b) {
    return a > b ? a : b;
}

// What each thread of a block keeps from one phase to the next.
template <class T>
struct per_thread {
#ifdef __CUDA_ARCH__
    T value;
    DEVICE T &operator[](int) {
        return value;
    }
#else
    T values[THREADS];
    DEVICE T &operator[](int thread) {
        return values[thread];
    }
#endif
};

#ifdef __CUDA_ARCH__
// A shuffle moves a number, so a struct goes a word at a time.
template <class T>
__device__ __forceinline__ T value_of_lane(T value, int lane) {
    if constexpr (std::is_arithmetic_v<T>) {
        return __shfl_sync(~0U, value, lane);
    } else {
        static_assert(sizeof(T) % sizeof(uint32_t) == 0);
        uint32_t words[sizeof(T) / sizeof(uint32_t)];
        memcpy(words, &value, sizeof value);
        UNROLLED
        for (uint32_t &word : words)
            word = __shfl_sync(~0U, word, lane);
        memcpy(&value, words, sizeof value);
        return value;
    }
}
#endif

struct block {
    int64_t index;
    int threads;
    char *shared;

    // A phase in which no thread touches what another writes, in this phase or the next.
    template <class Phase>
    DEVICE void apart(Phase phase) const {
#ifdef __CUDA_ARCH__
        phase(static_cast<int>(threadIdx.x));
#else
        // Any order must do, and an alternating one shows a missing barrier.
        for (int thread = 0; thread < threads; thread++)
            phase(index % 2 ? threads - 1 - thread : thread);
#endif
    }

    // A phase with a barrier after it.
    template <class Phase>
    DEVICE void each(Phase phase) const {
        apart(phase);
#ifdef __CUDA_ARCH__
        __syncthreads();
#endif
    }

    // Each warp goes through `work(warp)` as a whole, in the way that the block goes through its kernel.
    template <class Work>
    DEVICE void each_warp(Work work) const {
#ifdef __CUDA_ARCH__
        work(static_cast<int>(threadIdx.x / WARP));
#else
        for (int warp = 0; warp < threads / WARP; warp++)
            work(warp);
#endif
    }

    // Each thread gets the value of the thread `source(thread)`, which is in its warp.
    template <class T, class Source>
    DEVICE per_thread<T> shuffled(per_thread<T> &values, Source source) const {
        per_thread<T> result;
        apart([&](int thread) {
#ifdef __CUDA_ARCH__
            result[thread] = value_of_lane(values[thread], source(thread) % WARP);
#else
            result[thread] = values[thread / WARP * WARP + source(thread) % WARP];
#endif
        });
        return result;
    }

    // A group is `width` neighbouring threads, a power of two. Each gets the fold of the group's values, in a
    // fixed order. `fold` must be commutative. Groups wider than a warp need `scratch` in shared memory, with
    // a place for each warp.
    template <class T, class Fold>
    DEVICE void fold_groups(per_thread<T> &values, int width, Fold fold, T *scratch = nullptr) const {
        for (int distance = 1; distance < width && distance < WARP; distance *= 2) {
            per_thread<T> others = shuffled(values, [&](int thread) { return thread ^ distance; });
            apart([&](int thread) { values[thread] = fold(values[thread], others[thread]); });
        }
        if (width <= WARP)
            return;
        each([&](int thread) {
            if (thread % WARP == 0)
                scratch[thread / WARP] = values[thread];
        });
        each([&](int thread) {
            const T *warps = scratch + (thread & -width) / WARP;
            values[thread] = warps[0];
            for (int warp = 1; warp < width / WARP; warp++)
                values[thread] = fold(values[thread], warps[warp]);
        });
    }
};

// The least power of two that reaches `count`, or else `most`.
inline int group_width(int64_t count, int most) {
    int width = 1;
    while (width < count && width < most)
        width *= 2;
    return width;
}

DEVICE void lower_atomically(uint64_t *minimum, uint64_t value) {
#ifdef __CUDA_ARCH__
    atomicMin(reinterpret_cast<unsigned long long *>(minimum), value);
#else
    if (value < *minimum)
        *minimum = value;
#endif
}
