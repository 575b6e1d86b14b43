/* The row kernels of the activations and the trigonometric functions, in f32 and in f64. */
#ifndef CPU_SIMD_ACTIVATIONS_H
#define CPU_SIMD_ACTIVATIONS_H

#include "../../engine/row.h"

/* leaky_relu's arguments point to its alpha, as a double. */
typedef struct activation_rows {
    row_fn leaky_relu, sigmoid, tanh, erf, gelu, gelu_tanh, sin, cos, atan2;
} activation_rows;

DECLARE_PER_REAL(activation_rows, activations);

#endif
