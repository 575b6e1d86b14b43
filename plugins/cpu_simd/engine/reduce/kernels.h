/* The microkernels of the reductions. Each accumulates a block of the input:
 *
 *     for g in groups, w in width, r in runs, i in length:
 *         acc[g, w] = combine(acc[g, w], x[g, w, r, i])
 *
 * The row kernel is an inner reduction, vectorised along i. The column kernel is an outer reduction,
 * vectorised along w. */
#ifndef CPU_SIMD_REDUCE_KERNELS_H
#define CPU_SIMD_REDUCE_KERNELS_H

#include "../tile.h"
#include "lanes.h"

/* `acc` has `groups` groups of `width` accumulators, and each group is padded to whole vectors. Strides are
 * in bytes of x. */
typedef struct reduce_block {
    char *acc;
    const char *x;
    bool is_first; /* `acc` holds nothing yet, and is overwritten. */
    int64_t groups, group_stride;
    int64_t width, width_stride;
    int64_t runs, run_stride;
    int64_t length; /* Of a run, in contiguous elements. */
    bool prefetches;
} reduce_block;

/* The bytes from one group of accumulators to the next. */
static inline int64_t group_pitch(reduce_op kind, int64_t width) {
    return divide_up(width, accumulator_lanes(kind)) * VECTOR_BYTES;
}

/* A row is summed in this many bytes of accumulator lanes on every ISA, and the lanes are then added
 * pairwise. So the order of additions does not depend on the vector width. */
enum { ROW_ACCUMULATOR_BYTES = 128 };

/* A run is summed in blocks of ROW_BLOCK_ELEMENTS, so that no f32 lane adds more than 64 terms in sequence.
 * Several shorter runs, each rounded up to ROW_LANES32, must together stay within the same limit. */
enum { ROW_LANES32 = ROW_ACCUMULATOR_BYTES / 4, ROW_BLOCK_ELEMENTS = 64 * ROW_LANES32 };

/* The column kernel adds this many runs as a tree, before it adds them to the accumulator. */
enum { COLUMN_UNROLL = 4 };

typedef struct reduce_kernels {
    /* Runs are contiguous in x. The order of additions depends only on their number and length. */
    void (*rows)(const reduce_block *block);

    /* The width is contiguous in x, and a run is a single element. */
    void (*columns)(const reduce_block *block);

    /* Combines `other` into `acc`. `bytes` is a whole number of vectors. */
    void (*merge)(char *acc, const char *other, int64_t bytes);

    /* Converts each group to the dtype, as a contiguous row of y. y may be the same memory as `acc`. */
    void (*finish)(tile y, const char *acc, int64_t groups, int64_t width);
} reduce_kernels;

/* Returns NULL for a form of sum that the dtype does not need. */
#define reduce_kernels_for PER_ISA(reduce_kernels_for)
const reduce_kernels *reduce_kernels_for(reduce_op kind);

#endif
