/* The row kernels of the activations, the roundings and the trigonometric functions, in f32 and in f64. */
#ifndef CPU_SIMD_ACTIVATIONS_H
#define CPU_SIMD_ACTIVATIONS_H

#include "../../engine/row.h"

/* The arguments of leaky_relu and elu point to alpha, as a double. */
typedef struct activation_rows {
    row_fn leaky_relu, elu, softplus, sigmoid, tanh, erf, gelu, gelu_tanh;
    row_fn floor, ceil, round, sin, cos, atan2;
} activation_rows;

DECLARE_PER_REAL(activation_rows, activations);

#endif
