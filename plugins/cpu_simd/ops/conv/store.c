/* conv's epilogue, for each arrangement of the accumulators. */
#include "conv.h"

/* A view of y, the bias or the residual at a block, arranged as acc is. */
typedef tile (*tile_fn)(const tn_tensor *tensor, tn_image_strides strides, const window_block *block);

ALWAYS_INLINE void store_tile(const tn_call *call, const window_block *block, tile_fn tile_of, row_view acc,
                              int64_t rows, int64_t columns) {
    const conv_plan *plan = call->plan;
    const tn_tensor *bias = call->inputs[plan->bias_input];
    tn_image_strides bias_strides = {.channel = tn_broadcast_stride(bias, 0)};

    epilogue post = {.dtype = call->outputs[0]->dtype,
                     .activation = &call->params[TN_CONV_ACTIVATION],
                     .adds_residual_first = true,
                     .y = tile_of(call->outputs[0], plan->shape.y, block),
                     .bias = tile_of(bias, bias_strides, block),
                     .residual = tile_of(call->inputs[plan->bias_input + 1], plan->residual, block)};
    apply_epilogue(&post, acc, rows, columns);
}

void store_pixels(const tn_call *call, const window_block *block, row_view acc) {
    int64_t rows_at_once = output_rows_join(call->plan, block->rows, block->columns) ? block->rows : 1;

    for (window_block part = *block; part.top < block->top + block->rows; part.top += rows_at_once)
        store_tile(call, &part, nhwc_tile, from_row(acc, (part.top - block->top) * block->columns),
                   rows_at_once * block->columns, block->channels);
}

void store_plane(const tn_call *call, const window_block *block, row_view acc) {
    store_tile(call, block, nchw_tile, acc, block->rows, block->columns);
}

static tile channel_tile(const tn_tensor *tensor, tn_image_strides strides, const window_block *block) {
    return transposed(nhwc_tile(tensor, strides, block));
}

void store_channels(const tn_call *call, const window_block *block, row_view acc) {
    store_tile(call, block, channel_tile, acc, block->channels, block->columns);
}
