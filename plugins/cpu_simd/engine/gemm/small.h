/* A batched gemm for matrices so small that packing them would cost more than multiplying them.
 *
 *   for each matrix
 *     for each mr rows
 *       for each vector of columns
 *         for each k: acc[i][j] += A[i][k] B[k][j]
 *         C = acc
 */
#ifndef CPU_SIMD_GEMM_SMALL_H
#define CPU_SIMD_GEMM_SMALL_H

#include "../tile.h"
#include "arithmetic.h"

/* The microkernel's tile is at most so many rows of one vector. */
enum { SMALL_MR = 8 };

/* The type is F32, F64, I32 or I64. The rows of B and C are contiguous, and k is at most K_BLOCK. */
typedef struct small_gemm_args {
    gemm_type type;
    int64_t matrices, m, n, k;
    stack c, a, b;
} small_gemm_args;

#define gemm_small PER_ISA(gemm_small)
void gemm_small(const small_gemm_args *args);

#endif
