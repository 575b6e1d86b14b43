/* Batches of matrices so small that packing them would cost more than their products. */
#ifndef CPU_SIMD_ENGINE_GEMM_SMALL_H
#define CPU_SIMD_ENGINE_GEMM_SMALL_H

#include "../tile.h"
#include "arithmetic.h"

/* The type is F32, F64, I32 or I64. The rows of b and y are contiguous, and there is at most a block of
 * steps. */
typedef struct small_products {
    product_type type;
    int64_t matrices, rows, columns, steps;
    stack y, a, b;
} small_products;

#define multiply_small PER_ISA(multiply_small)
void multiply_small(const small_products *batch);

#endif
