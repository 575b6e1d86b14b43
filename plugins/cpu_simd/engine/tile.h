/* Copying a rectangle of elements between any two strided layouts. */
#ifndef CPU_SIMD_TILE_H
#define CPU_SIMD_TILE_H

#include "simd.h"

typedef struct tile {
    char *data;
    int64_t row_stride, column_stride; /* In bytes. */
} tile;

static inline tile tile_at(const void *data, int64_t row_stride, int64_t column_stride) {
    return (tile){.data = (char *)data, .row_stride = row_stride, .column_stride = column_stride};
}

/* `size` is 1, 2, 4, 8 or 16. Contiguous rows, broadcasts and transposes are vectorised. */
#define tile_copy PER_ISA(tile_copy)
void tile_copy(tile target, tile source, int64_t rows, int64_t columns, int64_t size);

/* The same for a single row. */
static inline void strided_copy(void *target, int64_t target_stride, const void *source,
                                int64_t source_stride, int64_t count, int64_t size) {
    tile_copy(tile_at(target, 0, target_stride), tile_at(source, 0, source_stride), 1, count, size);
}

#endif
