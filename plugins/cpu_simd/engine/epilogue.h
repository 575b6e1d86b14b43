/* The last step of linear, conv and the pools: from sums in f32 or f64, through a bias, an activation and a
 * residual, into y. Each step is rounded as the plain operator would round it in that precision. */
#ifndef CPU_SIMD_ENGINE_EPILOGUE_H
#define CPU_SIMD_ENGINE_EPILOGUE_H

#include "converted.h"

/* The tiles have that dtype and any strides. The data of an absent one is NULL. */
typedef struct ending {
    tn_dtype dtype;
    int activation;
    bool adds_residual_first;
    tile y, bias, residual;
} ending;

/* The sums may lie in y, and are overwritten. */
#define apply_ending PER_ISA(apply_ending)
void apply_ending(const ending *steps, row_view sums, int64_t rows, int64_t columns);

/* ---- For ending.c alone: the same on rows in the sums' dtype. ---- */

typedef struct ending_rows {
    row_view sums, y, bias, before, after; /* The last two are the residual's places. */
    int64_t rows, columns;
    bool bias_is_per_row;
} ending_rows;

typedef struct ending_kernels {
    void (*by_activation[TN_ACTIVATION_GELU_TANH + 1])(const ending_rows *work);
} ending_kernels;

DECLARE_PER_REAL(ending_kernels, endings);

#endif
