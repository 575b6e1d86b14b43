// How the threads of a block work together.
//
// A kernel is a struct whose call operator does one block's work, as a series of phases:
//
//     per_thread<float> sums;
//     this_block.each_thread([&](int thread) { sums[thread] = ...; });
//     this_block.all_reduce(sums, WARP, add);
//     this_block.each_thread([&](int thread) { store(sums[thread]); });
//
// On a GPU every thread runs the operator, and does its share of each phase. In the host build one thread
// runs it, and a phase is a loop over the threads. So the code between phases must compute the same values in
// all threads, and must write no memory.
//
// The host build finishes each phase before it starts the next, so it cannot show that a barrier is missing.
// compute-sanitizer's racecheck can.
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
constexpr int WARPS = THREADS / WARP;

DEVICE int64_t divide_up(int64_t a, int64_t b) {
    return a / b + (a % b != 0);
}

// CUDA has min and max, but a call with an int and an int64_t is ambiguous.
DEVICE int64_t imin(int64_t a, int64_t b) {
    return a < b ? a : b;
}

DEVICE int64_t imax(int64_t a, int64_t b) {
    return a > b ? a : b;
}

// A value that each thread keeps from one phase to the next: a register on a GPU, and an array on the host.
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
// A shuffle moves one number, so a struct goes a word at a time.
template <class T>
__device__ __forceinline__ T shuffle_from(T value, int lane) {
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

// In the collective functions, a group is `width` neighbouring threads, and `width` is a power of two.
struct block {
    int64_t index;
    int threads;
    char *shared;

    // A phase without a barrier: no thread may read what another writes in this phase, until a barrier has
    // come.
    template <class Phase>
    DEVICE void each_thread(Phase phase) const {
#ifdef __CUDA_ARCH__
        phase(static_cast<int>(threadIdx.x));
#else
        // Odd blocks go backward, which shows a phase whose threads depend on each other.
        for (int thread = 0; thread < threads; thread++)
            phase(index % 2 ? threads - 1 - thread : thread);
#endif
    }

    template <class Phase>
    DEVICE void each_thread_then_sync(Phase phase) const {
        each_thread(phase);
#ifdef __CUDA_ARCH__
        __syncthreads();
#endif
    }

    // All the threads of a warp run `work(warp)` together. The host runs it once for each warp.
    template <class Work>
    DEVICE void each_warp(Work work) const {
#ifdef __CUDA_ARCH__
        work(static_cast<int>(threadIdx.x / WARP));
#else
        for (int warp = 0; warp < threads / WARP; warp++)
            work(warp);
#endif
    }

    // Each thread gets the value of lane `source(thread) % WARP` of its warp.
    template <class T, class Source>
    DEVICE per_thread<T> shuffled(per_thread<T> &values, Source source) const {
        per_thread<T> result;
        each_thread([&](int thread) {
#ifdef __CUDA_ARCH__
            result[thread] = shuffle_from(values[thread], source(thread) % WARP);
#else
            result[thread] = values[thread / WARP * WARP + source(thread) % WARP];
#endif
        });
        return result;
    }

    // Each thread gets the reduction of its group's values, in a fixed order. `combine` must be commutative.
    // Groups wider than a warp need `scratch`: WARPS values in shared memory.
    template <class T, class Combine>
    DEVICE void all_reduce(per_thread<T> &values, int width, Combine combine, T *scratch = nullptr) const {
        // A butterfly within each warp.
        for (int distance = 1; distance < width && distance < WARP; distance *= 2) {
            per_thread<T> others = shuffled(values, [&](int thread) { return thread ^ distance; });
            each_thread([&](int thread) { values[thread] = combine(values[thread], others[thread]); });
        }
        if (width <= WARP)
            return;

        // Then every thread combines the results of its group's warps.
        each_thread_then_sync([&](int thread) {
            if (thread % WARP == 0)
                scratch[thread / WARP] = values[thread];
        });
        each_thread_then_sync([&](int thread) {
            const T *warps = scratch + (thread & -width) / WARP;
            values[thread] = warps[0];
            for (int warp = 1; warp < width / WARP; warp++)
                values[thread] = combine(values[thread], warps[warp]);
        });
    }

    // Returns the sum of the values before each thread's in its group, and replaces `values` by the group's
    // total. A group is at most a warp. This is the Hillis-Steele scan.
    template <class T>
    DEVICE per_thread<T> exclusive_scan(per_thread<T> &values, int width) const {
        const int last_lane = width - 1;
        for (int distance = 1; distance < width; distance *= 2) {
            per_thread<T> earlier = shuffled(values, [&](int thread) { return thread + WARP - distance; });
            each_thread([&](int thread) {
                if ((thread & last_lane) >= distance)
                    values[thread] += earlier[thread];
            });
        }

        per_thread<T> prefixes = shuffled(values, [&](int thread) { return thread + WARP - 1; });
        each_thread([&](int thread) {
            if ((thread & last_lane) == 0)
                prefixes[thread] = 0;
        });
        values = shuffled(values, [&](int thread) { return thread | last_lane; });
        return prefixes;
    }
};

// The least power of two that reaches `count`, but no more than `max_width`.
inline int group_width(int64_t count, int max_width) {
    int width = 1;
    while (width < count && width < max_width)
        width *= 2;
    return width;
}

DEVICE void atomic_min(uint64_t *minimum, uint64_t value) {
#ifdef __CUDA_ARCH__
    atomicMin(reinterpret_cast<unsigned long long *>(minimum), value);
#else
    if (value < *minimum)
        *minimum = value;
#endif
}

// Returns the count from before.
DEVICE uint64_t atomic_increment(uint64_t *counter) {
#ifdef __CUDA_ARCH__
    return atomicAdd(reinterpret_cast<unsigned long long *>(counter), 1);
#else
    return (*counter)++;
#endif
}
