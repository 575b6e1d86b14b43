/* The microkernel of conv_integer, which finds each k of A through a table of offsets:
 *
 *   C[i][j] = the sum over k of (rows[i] at offsets[k]) B[k][j]
 *
 * Integers add in any order, so there is no K_BLOCK. */
#ifndef CPU_SIMD_GEMM_OFFSETS_H
#define CPU_SIMD_GEMM_OFFSETS_H

#include "tiled.h"

typedef struct offset_args {
    const char *const *rows;
    const int32_t *offsets; /* In bytes. */
    int64_t k;
    const char *b;
    int64_t b_stride;
    spills spilled; /* From the panel's first vector on. Only pmaddubsw's kernel reads them. */
    row_view c;     /* With room for whole vectors. */
} offset_args;

/* Indexed by [mr - 1][vectors - 1]. */
typedef struct offset_microkernels {
    void (*by_shape[DENSE_MR][NR_VECTORS])(const offset_args *args);
} offset_microkernels;

#endif
