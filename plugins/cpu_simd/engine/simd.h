/* What all of cpu_simd shares: registering kernels, index arithmetic, and dividing work and memory among
 * threads.
 *
 * Every source file but plugin.c is compiled once for each ISA. PER_ISA gives an external name the ISA as a
 * suffix. */
#ifndef CPU_SIMD_SIMD_H
#define CPU_SIMD_SIMD_H

#include <stdbool.h>

#include <tenon/kernel/convert.h>
#include <tenon/kernel/loop.h>
#include <tenon/plugin.h>

#define PASTE_NOW(a, b) a##_##b
#define PASTE(a, b) PASTE_NOW(a, b)
#define PER_ISA(name) PASTE(name, ISA)

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define UNUSED __attribute__((unused))
#define UNROLLED _Pragma("GCC unroll 16")

enum { CACHE_LINE = 64 }; /* In bytes. */

/* The ISA that plugin.c chose. call->instance points to this. */
typedef struct simd_instance {
    int level;
    bool vnni; /* VNNI is available at this level's vector width. */
    const char *name;
} simd_instance;

static inline bool uses_vnni(const tn_call *call) {
    return ((const simd_instance *)call->instance)->vnni;
}

typedef struct simd_kernel {
    tn_status (*prepare)(const tn_call *call, tn_prepared *prepared);
    tn_status (*run)(const tn_call *call);
} simd_kernel;

/* The dispatchers in plugin.c, which forward a call to the kernel's build for the chosen ISA. */
tn_status prepare_for_isa(const tn_call *call, tn_prepared *prepared);
tn_status run_for_isa(const tn_call *call);

/* Registers an operator's kernel. The last arguments are the dtypes. The build finds kernels by searching for
 * these two macros at the start of a line. */
#define SIMD_KERNEL_OF_VERSION(name, number, prepare_function, run_function, ...)                            \
    extern const simd_kernel *const isas_of_##name[];                                                        \
    const tn_kernel PER_ISA(listing_of_##name) = {.size = sizeof(tn_kernel),                                 \
                                                  .op = #name,                                               \
                                                  .version = (number),                                       \
                                                  .dtypes = TN_DTYPES(__VA_ARGS__),                          \
                                                  .prepare = prepare_for_isa,                                \
                                                  .run = run_for_isa,                                        \
                                                  .data = isas_of_##name};                                   \
    const simd_kernel PER_ISA(simd_##name) = {.prepare = (prepare_function), .run = (run_function)}
#define SIMD_KERNEL(name, ...) SIMD_KERNEL_OF_VERSION(name, 1, __VA_ARGS__)

#define EVERY_DTYPE TN_BOOL, TN_INTEGERS, TN_INTEGERS_16, TN_FLOATS, TN_COMPLEXES

/* The real type that a float or complex dtype is computed in: f64 for f64 and c128, and otherwise f32. */
static inline tn_dtype working_dtype(tn_dtype dtype) {
    return tn_dtype_real(dtype) == TN_F64 ? TN_F64 : TN_F32;
}

/* A file NAME_real.c defines a table as PER_REAL(name), for f32 and for f64. These macros declare both
 * tables, and choose between them. */
#define DECLARE_PER_REAL(type, name) extern const type PER_ISA(name##_f32), PER_ISA(name##_f64)
#define FOR_DTYPE(name, dtype) (working_dtype(dtype) == TN_F64 ? &PER_ISA(name##_f64) : &PER_ISA(name##_f32))

static inline tn_status out_of_memory(const tn_call *call) {
    return tn_fail(call->host, TN_OUT_OF_MEMORY, "out of memory");
}

static inline int64_t min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t divide_up(int64_t a, int64_t b) {
    return a / b + (a % b != 0);
}

/* Cuts `length` into equal pieces of at most `max_length`, and returns their length, rounded up to a multiple
 * of `unit`. The last piece may be shorter. */
static inline int64_t even_piece(int64_t length, int64_t max_length, int64_t unit) {
    int64_t pieces = divide_up(length, max(max_length, 1));
    int64_t piece = divide_up(length, pieces);
    return min(length, divide_up(piece, unit) * unit);
}

/* Where piece `index` of `pieces` starts, when `length` is cut evenly at multiples of `unit`. */
static inline int64_t piece_start(int64_t length, int64_t unit, int64_t pieces, int64_t index) {
    int64_t units = divide_up(length, unit);
    int64_t before = units / pieces * index + min(index, units % pieces);
    return min(before * unit, length);
}

/* Loop interchange, for an axis that a kernel iterates over itself. While the axis at `index` is shorter than
 * `min_length`, each longer outer axis changes places with it. */
static inline void swap_in_longer_axis(tn_loop *loop, int32_t index, int64_t min_length) {
    for (int32_t other = index + 1; other < loop->rank; other++) {
        tn_loop_axis axis = loop->axes[index];
        if (axis.length >= min_length || loop->axes[other].length <= axis.length)
            continue;
        loop->axes[index] = loop->axes[other];
        loop->axes[other] = axis;
    }
}

/* `pieces` of work, divided into `count` tasks for `threads` threads. */
typedef struct task_split {
    int64_t pieces, count, threads;
} task_split;

/* `work` is measured so that 1 is the smallest amount that repays waking a thread.
 *
 * Each thread normally gets a single task, and so finds its data in its cache when a call is repeated. Only
 * long work is cut finer, so that a thread that starts late can do less. */
static inline task_split split_for_threads(int64_t max_threads, int64_t pieces, double work) {
    enum { LONG_TASK = 128, MAX_TASKS_PER_THREAD = 8 };
    int64_t threads = (int64_t)fmax(1, fmin((double)min(max_threads, pieces), work));
    int64_t tasks_per_thread =
        (int64_t)fmax(1, fmin(MAX_TASKS_PER_THREAD, work / (double)(threads * LONG_TASK)));
    return (task_split){.pieces = pieces,
                        .threads = threads,
                        .count = threads == 1 ? 1 : min(pieces, threads * tasks_per_thread)};
}

/* Like split_for_threads, but where tasks would have only a few pieces each, and so be uneven, every piece
 * becomes a task. */
static inline task_split split_large_pieces(int64_t max_threads, int64_t pieces, double work) {
    enum { MIN_PIECES_PER_TASK = 4 };
    task_split split = split_for_threads(max_threads, pieces, work);
    if (split.count > split.threads && pieces < MIN_PIECES_PER_TASK * split.count)
        split.count = pieces;
    return split;
}

/* split_for_threads on the host's threads. */
static inline task_split split_tasks(const tn_host *host, int64_t pieces, double work) {
    return split_for_threads(work < 2 ? 1 : host->threads(host), pieces, work);
}

typedef struct piece_range {
    int64_t first, end;
} piece_range;

/* Threads take tasks round-robin, so tasks t, t + threads, ... get consecutive pieces. Each thread then works
 * through a contiguous range, and threads do not write next to each other. */
static inline piece_range pieces_of_task(task_split split, int64_t task) {
    if (split.count == 1)
        return (piece_range){.end = split.pieces};

    int64_t place = piece_start(split.count, 1, split.threads, task % split.threads) + task / split.threads;
    return (piece_range){.first = piece_start(split.pieces, 1, split.count, place),
                         .end = piece_start(split.pieces, 1, split.count, place + 1)};
}

static inline int64_t round_up(int64_t length, int64_t unit) {
    return divide_up(length, unit) * unit;
}

/* A workspace with a part for each task that may be running. */
typedef struct task_memory {
    int64_t part_bytes, parts;
    bool by_task; /* Parts are indexed by task, as there are no more tasks than workers. */
} task_memory;

/* Adds a buffer to each part, and returns its offset there. */
static inline int64_t reserve(task_memory *memory, int64_t bytes) {
    int64_t offset = memory->part_bytes;
    memory->part_bytes += round_up(bytes, CACHE_LINE);
    return offset;
}

/* Call this after the last reserve. Returns the workspace's size in bytes. */
static inline uint64_t share_memory(task_memory *memory, int64_t tasks, int64_t threads) {
    memory->parts = min(tasks, threads);
    memory->by_task = tasks <= threads;
    return (uint64_t)(memory->parts * memory->part_bytes);
}

/* The part of the workspace for a running task, or NULL if nothing was reserved. */
static inline char *memory_of_task(const task_memory *memory, void *workspace, int64_t task, int32_t worker) {
    if (memory->part_bytes == 0)
        return NULL;
    return (char *)workspace + (memory->by_task ? task : worker) * memory->part_bytes;
}

/* A parallel for. A single task runs directly, without the host's thread pool. */
static inline void run_tasks(const tn_host *host, int64_t count, tn_task_fn task, void *argument) {
    if (count == 1)
        task(argument, 0, 0);
    else
        host->parallel_for(host, count, task, argument);
}

#endif
