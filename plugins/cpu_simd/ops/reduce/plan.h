/* How a reduction is blocked. The row kernel vectorises along a reduced axis, and a run is a piece of that
 * axis. The column kernel vectorises along a kept axis, the width, and a run is one row of x.
 *
 *     for each tile of outputs, on up to two kept axes:
 *         for each split of the reduced axes, as in a split-K gemm:
 *             for each step of the split, which is a fixed number of runs:
 *                 for each block of the step: a kernel adds the block's runs to the current leaf
 *                 after leaf_steps steps, the leaf joins the cascade summation
 *             combine the split into the tile's accumulators
 *
 * So f32 x[4096][4096], summed down its columns, is 2 tiles of width 2048. Each has 32 splits of 2 steps, a
 * step is 64 rows, and a block is 8 rows.
 *
 * Threads share the tiles, or the splits too if there are few tiles. The bits of a sum depend on which kernel
 * runs and on the reduced axes, and not on the threads or on how many outputs there are. */
#ifndef CPU_SIMD_REDUCE_PLAN_H
#define CPU_SIMD_REDUCE_PLAN_H

#include <tenon/kernel/axes.h>

#include "../../engine/reduce/cascade.h"

enum {
    MAX_ACC_BYTES = 8 << 10, /* A tile's accumulators. */
    PACK_BYTES = 16 << 10    /* A packed block of input. */
};

/* An axis cut into `count` pieces of `length`. The last piece may be shorter. */
typedef struct axis_cut {
    int64_t length, count;
} axis_cut;

typedef struct reduce_plan {
    reduce_op kind;
    const reduce_kernels *kernels;
    const reduce_kernels *scaled_kernels; /* For a mean whose plain sum may overflow, or NULL. */
    bool is_mean;
    bool by_rows; /* The row kernel runs, and not the column kernel. */
    bool packs;   /* The kernel's vectorised axis is strided in x, so each block is packed first. */

    /* Axes 0 and 1 of each loop are cut, and named as in a reduce_block. The kept axes are the width and the
     * groups. The reduced axes are a run's length and the runs. By columns, a run has length 1. */
    tn_reduction axes;
    axis_cut width, groups, length, runs;
    int64_t block_runs; /* A kernel call takes this many of a step's runs, which changes no bit. */

    int64_t tiles, steps, splits; /* `steps` counts those of one tile, over all its splits. */
    int64_t leaf_steps;           /* See cascade.h. */
    bool parallel_splits;         /* The tiles are so few that tasks share their splits. */
    task_split tasks;
    bool prefetches; /* The input comes from memory, and not from a cache. */

    /* The workspace holds the accumulators of parallel splits, then those of their scaled sums, and then each
     * worker's cascade levels. */
    int64_t acc_bytes, splits_bytes, levels_offset, levels_bytes;
} reduce_plan;

/* Completes a plan that has its kind and kernels. Returns the workspace's size in bytes. */
#define plan_reduction PER_ISA(plan_reduction)
int64_t plan_reduction(const tn_call *call, reduce_plan *plan);

#endif
