/* Every file here but plugin.c is compiled once for each ISA, and its external names get the ISA as a suffix.
 */
#ifndef CPU_SIMD_SIMD_H
#define CPU_SIMD_SIMD_H

#include <stdbool.h>

#include <tenon/kernel/convert.h>
#include <tenon/plugin.h>

#define PASTE_NOW(a, b) a##_##b
#define PASTE(a, b) PASTE_NOW(a, b)
#define PER_ISA(name) PASTE(name, ISA)

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define UNUSED __attribute__((unused))
#define UNROLLED _Pragma("GCC unroll 16")

/* A call's instance. */
typedef struct simd_instance {
    int level;
    bool vnni; /* At that level's vector width. */
    const char *name;
} simd_instance;

static inline bool uses_vnni(const tn_call *call) {
    return ((const simd_instance *)call->instance)->vnni;
}

typedef struct simd_kernel {
    tn_status (*prepare)(const tn_call *call, tn_prepared *prepared);
    tn_status (*run)(const tn_call *call);
} simd_kernel;

/* plugin.c has these. They pass a call on to the kernel of the instance's ISA. */
tn_status prepare_for_isa(const tn_call *call, tn_prepared *prepared);
tn_status run_for_isa(const tn_call *call);

/* The last arguments are the dtypes. The build lists every kernel that is defined with one of these at the
 * start of a line. */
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

/* What a dtype is computed in. */
static inline tn_dtype working_dtype(tn_dtype dtype) {
    return tn_dtype_real(dtype) == TN_F64 ? TN_F64 : TN_F32;
}

/* For a table that a file NAME_real.c defines as PER_REAL(name): declaring both forms, and choosing one. */
#define DECLARE_PER_REAL(type, name) extern const type PER_ISA(name##_f32), PER_ISA(name##_f64)
#define FOR_DTYPE(name, dtype) (working_dtype(dtype) == TN_F64 ? &PER_ISA(name##_f64) : &PER_ISA(name##_f32))

/* Declares `name` as the new plan, or returns from prepare. */
#define NEW_PLAN(name, call, prepared)                                                                       \
    name = (prepared)->allocate_plan(prepared, sizeof *(name));                                              \
    if (!(name))                                                                                             \
    return tn_fail((call)->host, TN_OUT_OF_MEMORY, "out of memory")

static inline int64_t min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t divide_up(int64_t a, int64_t b) {
    return a / b + (a % b != 0);
}

/* The size of the equal pieces, each a multiple of `unit`, that cover `length` with none much over `most`. */
static inline int64_t even_piece(int64_t length, int64_t most, int64_t unit) {
    int64_t pieces = divide_up(length, max(most, 1));
    int64_t piece = divide_up(length, pieces);
    return min(length, divide_up(piece, unit) * unit);
}

/* Where piece `index` of `pieces` starts, when `length` is cut evenly at multiples of `unit`. */
static inline int64_t piece_start(int64_t length, int64_t unit, int64_t pieces, int64_t index) {
    int64_t units = divide_up(length, unit);
    int64_t before = units / pieces * index + min(index, units % pieces);
    return min(before * unit, length);
}

/* Pieces of work, shared among tasks. */
typedef struct task_split {
    int64_t pieces, count, threads;
} task_split;

/* `worth` is the work, in units of the least that repays a thread. With one task each, threads find their
 * data in their own caches when a call is repeated. Only long work is cut finer, so that a late thread does
 * less. */
static inline task_split split_for_threads(int64_t budget, int64_t pieces, double worth) {
    enum { LONG_TASK = 128, MAX_TURNS = 8 };
    int64_t threads = (int64_t)fmax(1, fmin((double)min(budget, pieces), worth));
    int64_t turns = (int64_t)fmax(1, fmin(MAX_TURNS, worth / (double)(threads * LONG_TASK)));
    return (task_split){
        .pieces = pieces, .threads = threads, .count = threads == 1 ? 1 : min(pieces, threads * turns)};
}

/* The same, for large pieces. Tasks of one piece and of two would not be even, so there each piece is a task.
 */
static inline task_split split_large_pieces(int64_t budget, int64_t pieces, double worth) {
    task_split split = split_for_threads(budget, pieces, worth);
    if (split.count > split.threads && pieces < 4 * split.count)
        split.count = pieces;
    return split;
}

static inline task_split split_tasks(const tn_host *host, int64_t pieces, double worth) {
    return split_for_threads(worth < 2 ? 1 : host->threads(host), pieces, worth);
}

typedef struct piece_range {
    int64_t first, end;
} piece_range;

/* Threads take tasks in turn. So each works through a stretch of its own, and no two write side by side. */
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
    bool by_task; /* There are no more tasks than workers. */
} task_memory;

/* Adds a buffer to each part, and returns its offset there. */
static inline int64_t reserve(task_memory *memory, int64_t bytes) {
    int64_t offset = memory->part_bytes;
    memory->part_bytes += round_up(bytes, 64);
    return offset;
}

/* Returns the size of the workspace. */
static inline uint64_t share_memory(task_memory *memory, int64_t tasks, int64_t threads) {
    memory->parts = min(tasks, threads);
    memory->by_task = tasks <= threads;
    return (uint64_t)(memory->parts * memory->part_bytes);
}

/* NULL if nothing was reserved. */
static inline char *memory_of_task(const task_memory *memory, void *workspace, int64_t task, int32_t worker) {
    if (memory->part_bytes == 0)
        return NULL;
    return (char *)workspace + (memory->by_task ? task : worker) * memory->part_bytes;
}

/* A single task skips the host. */
static inline void run_tasks(const tn_host *host, int64_t count, tn_task_fn task, void *argument) {
    if (count == 1)
        task(argument, 0, 0);
    else
        host->parallel_for(host, count, task, argument);
}

#endif
