/* The register-tiled microkernel, and what the macrokernels of gemm and of conv's igemm have in common. */
#ifndef CPU_SIMD_GEMM_TILED_H
#define CPU_SIMD_GEMM_TILED_H

#include "kernel.h"

typedef struct microkernel_args {
    const char *a, *b;
    char *c;
    int64_t a_stride, b_stride, c_stride;
    int64_t kc;         /* At most K_BLOCK. */
    int64_t last_bytes; /* Of the last vector in a row of C. */
    bool accumulates;
    uintptr_t prefetch; /* Each k prefetches this address into L2, and moves it on by the stride. */
    int64_t prefetch_stride;
} microkernel_args;

/* There is a microkernel for every tile, at [mr - 1][vectors - 1], so C needs no padding. */
typedef struct tile_microkernels {
    void (*by_shape[DENSE_MR][NR_VECTORS])(const microkernel_args *args);
} tile_microkernels;

/* A tile with few rows has too few accumulators to hide the latency of a multiply-add. So the last two tiles
 * share their rows evenly. */
static inline int64_t next_mr(int64_t rows_left, int64_t mr) {
    if (rows_left >= 2 * mr)
        return mr;
    return rows_left > mr ? (rows_left + 1) / 2 : rows_left;
}

/* Each row of tiles prefetches a share of the next block of B, so that memory is busy while the tiles
 * compute. Returns the bytes by which that prefetch moves on for each k. */
static inline int64_t next_b_prefetch_stride(const macrokernel_args *args) {
    if (!args->b.next.data)
        return 0;
    return min(divide_up(args->b.next.k_stride, divide_up(args->mc, args->kernel->mr)), CACHE_LINE);
}

#endif
