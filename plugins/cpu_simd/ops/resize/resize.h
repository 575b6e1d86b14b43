/* resize. y is cut into strips of at most STRIP_COLUMNS columns, whose rows all have the same taps across:
 *
 *   for each strip, image, block of channels and row of y, shared among the threads
 *     nearest: copy the pixels
 *     else:    for each tap down: resample its row of x across, unless the row of y before has left that
 *              y = the weighted sum of those rows
 *
 * <tenon/kernel/resize.h> defines the taps. */
#ifndef CPU_SIMD_RESIZE_RESIZE_H
#define CPU_SIMD_RESIZE_RESIZE_H

#include <tenon/kernel/resize.h>

#include "../../engine/tile.h"

enum { STRIP_COLUMNS = 64, BLOCK_CHANNELS = 64 };

/* One row of x, for a strip. x is in the working dtype, and its strides are in bytes. */
typedef struct source_row {
    const char *x;
    int64_t column_stride, channel_stride;
    const tn_resize_taps *across; /* With an entry for each column. */
    int64_t columns, channels;
} source_row;

/* The rows of a buffer have room for whole vectors. */
typedef struct resize_kernels {
    /* For contiguous channels, with one in each lane. The buffer has a row for each column. */
    void (*across_pixels)(const source_row *row, row_view buffer);

    /* For any strides, and in the same order. The buffer has a row for each channel. */
    void (*across_planes)(const source_row *row, row_view buffer);

    /* The weighted sum of a buffer for each tap, over so many rows of that length. */
    void (*down)(const tn_resize_taps *taps, const row_view *buffers, int64_t rows, int64_t length,
                 row_view y);
} resize_kernels;

DECLARE_PER_REAL(resize_kernels, interpolators);

#endif
