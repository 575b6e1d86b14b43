/* The blocks of conv and the pools. A block is a rectangle of windows in one image, with all channels. Its
 * buffers are NHWC. The buffer for x has the pads written out, so oneDNN sees no padding. */
#ifndef CPU_ONEDNN_WINDOW_BLOCKS_H
#define CPU_ONEDNN_WINDOW_BLOCKS_H

#include <tenon/kernel/window.h>

#include "../engine/blocks.h"

typedef struct window_blocks {
    block_plan blocks;
    tn_window window;
    int64_t rows, columns; /* The windows of a whole block. */
    memory_desc operands[WINDOW_OPERANDS];
    window_placement placement;
} window_blocks;

/* The windows of a block that are in y. */
typedef struct window_block {
    int64_t image, top, left, rows, columns;
} window_block;

/* Fills the plan, except for the primitive and the layouts of conv's weights and bias. */
tn_status window_blocks_prepare(const tn_call *call, window_blocks *plan);

window_block window_block_at(const window_blocks *plan, int64_t index);
void load_block(const tn_call *call, const window_blocks *plan, const window_block *block, float pad,
                float *x);
void store_block(const tn_call *call, const window_blocks *plan, const window_block *block, const float *y);

/* The first channel of a pixel, in a buffer of x or y. */
static inline int64_t pixel_index(const memory_desc *buffer, int64_t row, int64_t column) {
    return row * buffer->strides[2] + column * buffer->strides[3];
}

static inline char *pixel_at(const tn_tensor *tensor, tn_image_strides strides, int64_t image, int64_t row,
                             int64_t column) {
    return (char *)tensor->data + image * strides.batch + row * strides.row + column * strides.column;
}

#endif
