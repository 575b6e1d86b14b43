/* Copying a rectangle of elements between any two strided layouts. */
#ifndef CPU_SIMD_TILE_H
#define CPU_SIMD_TILE_H

#include "simd.h"

typedef struct tile {
    char *data;
    int64_t row_stride, column_stride; /* In bytes. */
} tile;

/* `size` is 1, 2, 4, 8 or 16. Contiguous rows, broadcasts and transposes are vectorised. */
#define tile_copy PER_ISA(tile_copy)
void tile_copy(tile to, tile from, int64_t rows, int64_t columns, int64_t size);

#endif
