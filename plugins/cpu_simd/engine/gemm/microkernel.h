/* What the register-tiled microkernels of gemm and of conv's igemm have in common. */
#ifndef CPU_SIMD_GEMM_MICROKERNEL_H
#define CPU_SIMD_GEMM_MICROKERNEL_H

#include "macrokernel.h"

/* There is a microkernel for every tile of up to MR rows and NR_VECTORS vectors, so C needs no padding. */
#if VECTOR_BYTES == 64
#define EACH_WIDTH(each, type, mr) each(type, mr, 1) each(type, mr, 2) each(type, mr, 3) each(type, mr, 4)
#else
#define EACH_WIDTH(each, type, mr) each(type, mr, 1) each(type, mr, 2)
#endif
#define EACH_TILE_SHAPE(each, type)                                                                          \
    EACH_WIDTH(each, type, 1)                                                                                \
    EACH_WIDTH(each, type, 2)                                                                                \
    EACH_WIDTH(each, type, 3) EACH_WIDTH(each, type, 4) EACH_WIDTH(each, type, 5) EACH_WIDTH(each, type, 6)

/* A tile with few rows has too few accumulators to hide the latency of a multiply-add. So the last two tiles
 * share their rows evenly. */
static inline int64_t next_mr(int64_t rows_left) {
    if (rows_left >= 2L * MR)
        return MR;
    return rows_left > MR ? (rows_left + 1) / 2 : rows_left;
}

/* Brings a later k of the panel into L1. Only AVX-512's tile has enough work for each k to gain by that. */
ALWAYS_INLINE void prefetch_panel(const char *b) {
    enum { K_AHEAD = 8 };
    if (VECTOR_BYTES == 64)
        prefetch_to_l1(b, (int64_t)K_AHEAD * NR_BYTES);
}

/* Each row of tiles prefetches a share of the next block of B, so that memory is busy while the tiles
 * compute. Returns the bytes by which that prefetch moves on for each k. */
static inline int64_t next_b_prefetch_stride(const macrokernel_args *args) {
    if (!args->b.next)
        return 0;
    return min(divide_up(args->b.k_stride, divide_up(args->mc, MR)), CACHE_LINE);
}

#endif
