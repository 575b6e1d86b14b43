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
#define UNROLLED _Pragma("GCC unroll 16")

typedef struct simd_kernel {
    tn_status (*prepare)(const tn_call *call, tn_prepared *prepared);
    tn_status (*run)(const tn_call *call);
} simd_kernel;

/* The last arguments are the dtypes. The build lists every kernel that is defined with this at the start of a
 * line. */
#define SIMD_KERNEL(name, prepare_function, run_function, ...)                                               \
    const tn_dtype PER_ISA(dtypes_of_##name)[] = {__VA_ARGS__, 0};                                           \
    const simd_kernel PER_ISA(simd_##name) = {.prepare = (prepare_function), .run = (run_function)}

/* Declares `name` as the new plan, or returns from prepare. */
#define NEW_PLAN(name, call, prepared)                                                                       \
    name = (prepared)->allocate_plan(prepared, sizeof *(name));                                              \
    if (!(name))                                                                                             \
    return tn_fail((call)->host, TN_OUT_OF_MEMORY, "out of memory")

static inline int64_t lesser(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t greater(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t divide_up(int64_t a, int64_t b) {
    return a / b + (a % b != 0);
}

/* The size of the equal pieces, each a multiple of `unit`, that cover `length` with none much over `most`. */
static inline int64_t even_piece(int64_t length, int64_t most, int64_t unit) {
    int64_t pieces = divide_up(length, greater(most, 1));
    int64_t piece = divide_up(length, pieces);
    return lesser(length, divide_up(piece, unit) * unit);
}

/* A single task skips the host. */
static inline void run_tasks(const tn_host *host, int64_t count, tn_task_fn task, void *argument) {
    if (count == 1)
        task(argument, 0, 0);
    else
        host->parallel_for(host, count, task, argument);
}

#endif
