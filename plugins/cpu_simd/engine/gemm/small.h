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

#include "kernel.h"

/* The microkernel's tile is at most so many rows of one vector. */
enum { SMALL_MR = 8 };

/* The rows of B and C are contiguous, and k is at most K_BLOCK. */
typedef struct small_gemm_args {
    const gemm_kernel *kernel;
    int64_t matrices, m, n, k;
    stack c, a, b;
} small_gemm_args;

/* Indexed by mr, of which m is a multiple. There are kernels for SMALL_MR rows, and for every count up to
 * half of that. */
typedef struct small_microkernels {
    void (*by_rows[SMALL_MR + 1])(const small_gemm_args *args);
} small_microkernels;

#define gemm_small PER_ISA(gemm_small)
void gemm_small(const small_gemm_args *args);

#endif
