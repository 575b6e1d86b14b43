/* What conv and the pools share: the geometry of their sliding windows, and cutting y into blocks.
 *
 * A window gives one pixel of y, and its taps are the pixels of x that it reads. The axes are always N, C, H
 * and W. "NHWC" and "NCHW" say only which of them is contiguous: the channels, or the pixels of a row. */
#ifndef CPU_SIMD_WINDOW_WINDOW_H
#define CPU_SIMD_WINDOW_WINDOW_H

#include <tenon/kernel/window.h>

#include "../tile.h"

typedef struct window_shape {
    tn_window window;
    tn_image_strides x, y;
    tn_dtype dtype, working;
    int64_t size; /* Of the working dtype. */
    int64_t images, groups;
    int64_t group_channels, group_filters; /* The channels of one group in x, and in y. */
} window_shape;

/* A pool has a group for each channel. */
#define window_shape_of PER_ISA(window_shape_of)
window_shape window_shape_of(const tn_call *call, int64_t groups);

static inline int64_t y_channels(const window_shape *shape) {
    return shape->groups * shape->group_filters;
}

/* The multiply-adds in one element of y, which are the k of conv as a gemm. */
static inline int64_t window_depth(const window_shape *shape) {
    return shape->window.height.taps * shape->window.width.taps * shape->group_channels;
}

static inline char *pixel_at(const tn_tensor *tensor, tn_image_strides strides, int64_t image,
                             int64_t channel, int64_t row, int64_t column) {
    return (char *)tensor->data + image * strides.batch + channel * strides.channel + row * strides.row +
           column * strides.column;
}

/* Whether each row of pixels goes on where the row before ends, so that all can be taken as one row. */
static inline bool rows_join(tn_image_strides strides, int64_t rows, int64_t columns) {
    return rows == 1 || (columns > 1 && strides.row == columns * strides.column);
}

/* How many windows in a row cover at most so many elements of x. At least 1. */
static inline int64_t windows_within(const tn_window_axis *axis, int64_t elements) {
    return min(axis->windows, max(elements - tn_window_span(axis, 1), 0) / axis->stride + 1);
}

/* ---- Blocks ---- */

/* A part of one image of y. */
typedef struct window_block {
    int64_t image, channel, channels, top, rows, left, columns;
} window_block;

/* A tensor at a block, with a row for each pixel and a column for each channel. The tensor may be NULL. */
static inline tile nhwc_tile(const tn_tensor *tensor, tn_image_strides strides, const window_block *block) {
    if (!tensor)
        return (tile){0};
    return tile_at(pixel_at(tensor, strides, block->image, block->channel, block->top, block->left),
                   strides.column, strides.channel);
}

/* A tensor at a block, as the plane of the block's first channel. The tensor may be NULL. */
static inline tile nchw_tile(const tn_tensor *tensor, tn_image_strides strides, const window_block *block) {
    if (!tensor)
        return (tile){0};
    return tile_at(pixel_at(tensor, strides, block->image, block->channel, block->top, block->left),
                   strides.row, strides.column);
}

typedef struct window_grid {
    window_block max_block; /* Only its lengths count. */
    int64_t channel_blocks, row_blocks, column_blocks;
    task_split tasks;
    task_memory memory;
} window_grid;

/* Shares the blocks among tasks, for a grid that has its max_block and all its buffers. Returns the size of
 * the workspace. */
#define share_blocks PER_ISA(share_blocks)
uint64_t share_blocks(const tn_call *call, const window_shape *shape, window_grid *grid);

/* Blocks are numbered in the order of image, channel, row and column. */
#define window_block_at PER_ISA(window_block_at)
window_block window_block_at(const window_shape *shape, const window_grid *grid, int64_t index);

#endif
