/* The kernels of the reductions. Each folds a block of input into a line of accumulators. */
#ifndef CPU_SIMD_REDUCE_FOLDS_H
#define CPU_SIMD_REDUCE_FOLDS_H

#include "../tile.h"
#include "lanes.h"

/* The line has `groups` groups of `width` accumulators, and each group is padded to whole vectors. Strides
 * are in bytes of x. */
typedef struct fold_block {
    char *line;
    const char *x;
    bool is_first; /* The line holds nothing yet. */
    int64_t groups, group_stride;
    int64_t width, width_stride;
    int64_t runs, run_stride;
    int64_t length; /* Of a run. */
    bool prefetches;
} fold_block;

static inline int64_t group_pitch(fold_kind kind, int64_t width) {
    return divide_up(width, accumulator_lanes(kind)) * VECTOR_BYTES;
}

/* A row is summed in so many bytes of accumulators, whatever the ISA, and those are then added in halves. */
enum { ROW_ACCUMULATOR_BYTES = 128 };

/* So that no lane adds more than 64 terms in turn, a longer run is summed in blocks of this. Shorter runs
 * must not have more in all, each rounded up to 32. */
enum { ROW_BLOCK_ELEMENTS = 2048 };

typedef struct fold_kernels {
    /* Each accumulator takes contiguous runs. The order depends only on their number and length. */
    void (*rows)(const fold_block *block);

    /* The accumulators of a group are contiguous in x, and a run is one element. */
    void (*columns)(const fold_block *block);

    /* Whole vectors of accumulators. */
    void (*merge)(char *line, const char *other, int64_t bytes);

    /* Writes each group as a row of y, whose columns must be contiguous. y may be the line itself. */
    void (*finish)(tile y, const char *line, int64_t groups, int64_t width);
} fold_kernels;

/* NULL for a form of sum that the dtype does not need. */
#define fold_kernels_for PER_ISA(fold_kernels_for)
const fold_kernels *fold_kernels_for(fold_kind kind);

#endif
