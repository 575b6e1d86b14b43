/* The kernel that folds the taps of windows, in f32 and in f64. */
#ifndef CPU_SIMD_ENGINE_WINDOW_TAPS_H
#define CPU_SIMD_ENGINE_WINDOW_TAPS_H

#include "../gemm/macrokernel.h"

typedef enum tap_fold { WEIGHTED_SUM, PLAIN_SUM, MAXIMUM, FOLD_COUNT } tap_fold;

/* In bytes, from a window's place in x and from the first weights. */
typedef struct tap {
    int64_t x, weights;
} tap;

/* Each row of sums gets `lanes` contiguous windows, whose places in x are contiguous too. All have the same
 * taps. */
typedef struct tap_run {
    row_view sums, x;
    int64_t rows, lanes;
    const tap *taps;
    int64_t tap_count;
    const char *weights;
    int64_t vector_stride, panel_stride; /* Of the weights: within a panel, and from one to the next. */
    int64_t x_ahead, sums_ahead;         /* To what the next run will be the first to touch. */
    const char *bias; /* Of the lanes, or NULL. It and the relu are applied to whole sums. */
    bool applies_relu;
} tap_run;

typedef struct tap_kernels {
    /* Sums are taken in the order of the products. */
    void (*fold[FOLD_COUNT])(const tap_run *run);

    /* Divides a row of sums by a count, times one for each lane if those are given. */
    void (*divide)(char *sums, int64_t lanes, double count, const char *lane_counts);
} tap_kernels;

DECLARE_PER_REAL(tap_kernels, tap_folds);

#endif
