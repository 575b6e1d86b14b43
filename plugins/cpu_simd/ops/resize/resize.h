/* resize. y is cut into strips of at most STRIP_COLUMNS columns, whose rows all have the same taps across:
 *
 *   for each strip, image, block of channels and row of y, shared among the threads
 *     nearest: copy the pixels
 *     else:    acc[column][channel] = the sum over the taps down and across, and then store acc
 *
 * <tenon/kernel/resize.h> defines the taps. */
#ifndef CPU_SIMD_RESIZE_RESIZE_H
#define CPU_SIMD_RESIZE_RESIZE_H

#include <tenon/kernel/resize.h>

#include "../../engine/tile.h"

enum { STRIP_COLUMNS = 64, BLOCK_CHANNELS = 64 };

/* One row of a strip. x is in the working dtype, and its strides are in bytes. */
typedef struct resized_row {
    const char *x;
    int64_t row_stride, column_stride, channel_stride;
    const tn_resize_taps *down, *across; /* `across` has an entry for each column. */
    int64_t columns, channels;
} resized_row;

/* Both add in the same order. */
typedef struct resize_kernels {
    /* For contiguous channels, with one in each lane. acc has a row for each column. */
    void (*by_pixels)(const resized_row *row, row_view acc);

    /* For any strides. acc has a row for each channel. */
    void (*by_planes)(const resized_row *row, row_view acc);
} resize_kernels;

DECLARE_PER_REAL(resize_kernels, interpolators);

#endif
