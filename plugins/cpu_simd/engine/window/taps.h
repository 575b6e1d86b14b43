/* The tap microkernel, for depthwise and direct conv and for the pools, in f32 and f64:
 *
 *   acc[row][lane] = the reduction over the taps t of x[row][lane] at the offset t.x
 *
 * The reduction is a sum weighted by weights[lane] at the offset t.weights, a plain sum, or a maximum. nhwc.h
 * and nchw.h say what the rows and the lanes are. */
#ifndef CPU_SIMD_WINDOW_TAPS_H
#define CPU_SIMD_WINDOW_TAPS_H

#include "../gemm/kernel.h"

/* In bytes. */
typedef struct tap_offsets {
    int64_t x, weights;
} tap_offsets;

/* Windows that all have the same taps. The lanes of a row are contiguous, in acc and in x. */
typedef struct tap_run {
    row_view acc, x;
    int64_t rows, lanes;
    const tap_offsets *taps;
    int64_t tap_count;

    /* The weights are in panels of NR_VECTORS vectors, as a packed B is. With both strides 0, every vector of
     * lanes gets the same weights. */
    const char *weights;
    int64_t vector_stride, panel_stride;

    /* The bytes from each load of x, and each store of acc, to what is prefetched for a later run. */
    int64_t x_prefetch, acc_prefetch;

    /* The fused epilogue of a weighted sum. The bias has a value for each lane, or is NULL. */
    const char *bias;
    bool applies_relu;
} tap_run;

typedef void (*tap_kernel)(const tap_run *run);

/* Sums add their taps in the order that K_BLOCK defines, as a gemm does. */
typedef struct tap_kernel_table {
    tap_kernel weighted_sum, sum, maximum;
} tap_kernel_table;

DECLARE_PER_REAL(tap_kernel_table, tap_kernels);

#endif
