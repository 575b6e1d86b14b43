/* Choosing the tiles that matmul cuts its output into. */
#ifndef CPU_ONEDNN_MATMUL_TILING_H
#define CPU_ONEDNN_MATMUL_TILING_H

#include <tenon/kernel/axes.h>

/* An axis in `count` pieces of `length`, but for the last. */
typedef struct axis_split {
    int64_t count, length, last_length;
} axis_split;

static inline int distinct_lengths(axis_split split) {
    return split.last_length < split.length ? 2 : 1;
}

/* Nearly equal panels of at most about `max` columns. */
axis_split split_into_panels(int64_t columns, int64_t max);

typedef struct matmul_tiling {
    axis_split rows, columns; /* Of each matrix. */
    int64_t tiles;            /* In the whole batch. */
    int64_t tiles_per_task, tasks;
} matmul_tiling;

/* No axis of the product may be empty. `dtype` is a's. */
matmul_tiling choose_tiling(const tn_product *axes, int64_t threads, tn_dtype dtype);

/* For a packed b, whose panels fix the columns of the tiles. */
matmul_tiling tiling_for_panels(const tn_product *axes, int64_t threads, axis_split panels);

/* Where one tile lies. The offsets of the zero points are in bytes. */
typedef struct output_tile {
    int64_t first_row, first_column; /* The rows are numbered through the whole batch. */
    int64_t rows, columns;
    char *y;
    const char *a, *b;
    const uint32_t *b_sums; /* The sums of the tile's columns of b, if b is packed and 8-bit. */
    int64_t a_zero_offset, b_zero_offset;
} output_tile;

#endif
