/* The kernels of softmax and the norms, in f32 and in f64. */
#ifndef CPU_SIMD_NORMALIZATION_KERNELS_H
#define CPU_SIMD_NORMALIZATION_KERNELS_H

#include "../../engine/rows/rows.h"

/* The operands of a group. softmax has only X and Y. SUM is the output x + residual. */
enum { X, Y, SCALE, BIAS, RESIDUAL, SUM, MEAN, INV_STD_DEV };

typedef struct softmax_kernels {
    group_kernel softmax, log_softmax;
} softmax_kernels;

DECLARE_PER_REAL(softmax_kernels, softmaxes);

typedef struct norm_arguments {
    tn_dtype dtype; /* Of the tensors, before staging. */
    double epsilon;
} norm_arguments;

typedef struct norm_kernels {
    group_kernel layer, rms;
} norm_kernels;

DECLARE_PER_REAL(norm_kernels, norms);

#endif
