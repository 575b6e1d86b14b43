/* Cascade (pairwise) summation of arrays of accumulators.
 *
 * A float sum's error grows with the number of additions that a term passes through. So the accumulators take
 * only `leaf_steps` steps of input, which make a leaf, and the leaves are added as a binary tree. At any
 * length, that keeps the error of an f32 sum within 1e-5 of the sum of the terms' magnitudes. */
#ifndef CPU_SIMD_REDUCE_CASCADE_H
#define CPU_SIMD_REDUCE_CASCADE_H

#include "kernels.h"

/* Set the first five fields, and zero the rest. */
typedef struct cascade {
    const reduce_kernels *kernels;
    char *acc;
    int64_t bytes; /* Of `acc`. */
    char *levels;  /* Room for cascade_levels arrays like `acc`, or NULL if the reduction is exact. */
    int64_t leaf_steps;
    int64_t steps, leaves; /* Steps in the current leaf, and finished leaves. */
} cascade;

static inline int64_t cascade_levels(int64_t steps, int64_t leaf_steps) {
    int64_t levels = 0;
    for (int64_t leaves = (steps - 1) / leaf_steps; leaves > 0; leaves /= 2)
        levels++;
    return levels;
}

/* Call this before each step. Returns true if the step starts a leaf, and so must overwrite `acc`.
 *
 * The tree works like a binary counter: level k holds the sum of 2^k leaves if bit k of `leaves` is set. */
static inline bool cascade_next_step(cascade *tree) {
    if (tree->levels && tree->steps == tree->leaf_steps) {
        /* Carry the full leaf up to the first free level. */
        int64_t level = 0;
        for (; tree->leaves >> level & 1; level++)
            tree->kernels->merge(tree->acc, tree->levels + level * tree->bytes, tree->bytes);
        memcpy(tree->levels + level * tree->bytes, tree->acc, (size_t)tree->bytes);

        tree->leaves++;
        tree->steps = 0;
    }
    return tree->steps++ == 0;
}

/* Adds the pending levels, so that `acc` holds the whole sum. */
static inline void cascade_finish(const cascade *tree) {
    for (int64_t level = 0; tree->leaves >> level; level++)
        if (tree->leaves >> level & 1)
            tree->kernels->merge(tree->acc, tree->levels + level * tree->bytes, tree->bytes);
}

#endif
