/* A float sum's error grows with the number of additions that a term passes through. So a line takes only a
 * block of folds, and blocks are added in pairs. At any length, that keeps an f32 sum within 1e-5 of the sum
 * of its terms' sizes. */
#ifndef CPU_SIMD_REDUCE_CASCADE_H
#define CPU_SIMD_REDUCE_CASCADE_H

#include "folds.h"

/* Set the first five fields, and zero the rest. */
typedef struct cascade {
    const fold_kernels *kernels;
    char *line;
    int64_t bytes; /* Of the line. */
    char *levels;  /* Room for cascade_levels lines, or NULL where nothing is rounded. */
    int64_t block_folds;
    int64_t folds, blocks;
} cascade;

static inline int64_t cascade_levels(int64_t folds, int64_t block_folds) {
    int64_t levels = 0;
    for (int64_t blocks = (folds - 1) / block_folds; blocks > 0; blocks /= 2)
        levels++;
    return levels;
}

/* Call it before each fold. Returns whether the line is empty.
 *
 * It is like adding 1 to a binary number: level k holds the sum of 2^k blocks wherever bit k of `blocks` is
 * set. */
static inline bool cascade_next_fold(cascade *sums) {
    if (sums->levels && sums->folds == sums->block_folds) {
        int64_t level = 0;
        for (; sums->blocks >> level & 1; level++)
            sums->kernels->merge(sums->line, sums->levels + level * sums->bytes, sums->bytes);
        memcpy(sums->levels + level * sums->bytes, sums->line, (size_t)sums->bytes);
        sums->blocks++;
        sums->folds = 0;
    }
    return sums->folds++ == 0;
}

/* Leaves the whole sum in the line. */
static inline void cascade_finish(const cascade *sums) {
    for (int64_t level = 0; sums->blocks >> level; level++)
        if (sums->blocks >> level & 1)
            sums->kernels->merge(sums->line, sums->levels + level * sums->bytes, sums->bytes);
}

#endif
