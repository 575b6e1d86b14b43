/* What the register-tiled kernels of the product and of conv have in common. */
#ifndef CPU_SIMD_ENGINE_GEMM_MICROKERNEL_H
#define CPU_SIMD_ENGINE_GEMM_MICROKERNEL_H

#include "macrokernel.h"

/* Brings a later step of b into the first-level cache. A narrower panel has less work to hide that behind,
 * and loses by it. */
ALWAYS_INLINE void prefetch_panel(const char *b) {
    if (VECTOR_BYTES == 64)
        __builtin_prefetch((const void *)((uintptr_t)b + 8L * PANEL_BYTES), 0, 3);
}

#if VECTOR_BYTES == 64
#define EACH_WIDTH(each, type, rows)                                                                         \
    each(type, rows, 1) each(type, rows, 2) each(type, rows, 3) each(type, rows, 4)
#else
#define EACH_WIDTH(each, type, rows) each(type, rows, 1) each(type, rows, 2)
#endif
#define EACH_TILE_SHAPE(each, type)                                                                          \
    EACH_WIDTH(each, type, 1)                                                                                \
    EACH_WIDTH(each, type, 2)                                                                                \
    EACH_WIDTH(each, type, 3) EACH_WIDTH(each, type, 4) EACH_WIDTH(each, type, 5) EACH_WIDTH(each, type, 6)

/* A tile with few rows waits on its own sums, so the last two share theirs evenly. */
static inline int64_t tile_height(int64_t rows_left) {
    if (rows_left >= 2L * TILE_ROWS)
        return TILE_ROWS;
    return rows_left > TILE_ROWS ? (rows_left + 1) / 2 : rows_left;
}

/* Each row of tiles fetches a share of the next block of b, so that memory works while they do. This is the
 * bytes for each step. */
static inline int64_t next_b_stride(const block_product *block) {
    if (!block->b.next)
        return 0;
    return min(divide_up(block->b.step_stride, divide_up(block->rows, TILE_ROWS)), 64);
}

#endif
