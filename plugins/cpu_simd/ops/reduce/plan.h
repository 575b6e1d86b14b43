/* How a reduction is cut up. A unit is a line of outputs: up to two kept axes of them. It takes the reduced
 * axes in folds, which a long reduction groups into parts. No cut of the reduced axes depends on the threads
 * or the kept axes, so neither do the bits of a sum. */
#ifndef CPU_SIMD_REDUCE_PLAN_H
#define CPU_SIMD_REDUCE_PLAN_H

#include <tenon/kernel/axes.h>

#include "../../engine/reduce/cascade.h"

enum { LINE_BYTES = 8 << 10, GATHER_BYTES = 16 << 10 };

/* An axis in `count` pieces of `length`, but for the last. */
typedef struct axis_cut {
    int64_t length, count;
} axis_cut;

typedef struct reduce_plan {
    fold_kind kind;
    const fold_kernels *kernels;
    const fold_kernels *scaled_kernels; /* For a mean whose plain sum may overflow, or NULL. */
    bool is_mean;
    bool by_rows;
    bool gathers; /* What the kernel wants contiguous is not. */

    /* Axes 0 and 1 of each are cut. The kept ones are the width and the groups. The reduced ones are a run
     * and the runs, and by columns a run has length 1. */
    tn_reduction axes;
    axis_cut width, groups, length, runs;
    int64_t runs_at_once; /* A kernel takes a fold's runs in blocks of so many, which changes no bit. */

    int64_t units, folds, parts, block_folds;
    bool shares_parts; /* The units are so few that a task is one part of one. */
    task_split tasks;
    bool prefetches; /* The input comes from memory, and not from a cache. */

    /* The workspace has the lines of shared parts, those of their scaled sums, and each worker's levels. */
    int64_t line_bytes, parts_bytes, levels_offset, levels_bytes;
} reduce_plan;

/* Completes a plan that has its kind and kernels. Returns the size of the workspace. */
#define plan_reduction PER_ISA(plan_reduction)
int64_t plan_reduction(const tn_call *call, reduce_plan *plan);

#endif
