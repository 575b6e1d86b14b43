/* The epilogue of linear and conv, from accumulators in f32 or f64 to y:
 *
 *   y = activation(acc + bias) multiplier + residual     as linear has it
 *   y = activation(acc + bias + residual)                with adds_residual_first, as conv has it
 *
 * Each operation is rounded to the accumulators' dtype, as the plain operator would round in that dtype. */
#ifndef CPU_SIMD_EPILOGUE_H
#define CPU_SIMD_EPILOGUE_H

#include "converted.h"

/* The tiles have `dtype` and any strides. The data of an absent operand is NULL. */
typedef struct epilogue {
    tn_dtype dtype;
    const tn_value *activation; /* The call's params, from the activation's on. */
    bool adds_residual_first;
    tile y, bias, multiplier, residual;
} epilogue;

/* `acc` may be y itself, and may be overwritten. */
#define apply_epilogue PER_ISA(apply_epilogue)
void apply_epilogue(const epilogue *post, row_view acc, int64_t rows, int64_t columns);

/* ---- The kernels that epilogue.c calls, on contiguous rows in the accumulators' dtype ---- */

typedef struct epilogue_rows {
    row_view acc, y, bias, multiplier;
    row_view residual_before, residual_after; /* Added before and after the activation. */
    int64_t rows, columns;
    bool bias_is_per_row;
    double clip_min, clip_max;
} epilogue_rows;

typedef struct epilogue_kernels {
    void (*by_activation[TN_ACTIVATION_CLIP + 1])(const epilogue_rows *args);
} epilogue_kernels;

DECLARE_PER_REAL(epilogue_kernels, epilogues);

#endif
