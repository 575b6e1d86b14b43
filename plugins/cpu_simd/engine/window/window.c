#include "window.h"

#include "../vec.h"

window_shape window_shape_of(const tn_call *call, int64_t groups) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];
    tn_dtype working = working_dtype(x->dtype);

    return (window_shape){.window = tn_window_of(call),
                          .x = tn_image_strides_of(x, x->rank),
                          .y = tn_image_strides_of(y, y->rank),
                          .dtype = x->dtype,
                          .working = working,
                          .size = tn_dtype_size(working),
                          .images = x->shape[0],
                          .groups = groups,
                          .group_channels = x->shape[1] / groups,
                          .group_filters = y->shape[1] / groups};
}

uint64_t share_blocks(const tn_call *call, const window_shape *shape, window_grid *grid) {
    enum {
        MIN_TASK_TAPS = 1 << 13, /* The taps of whole vectors that repay waking a thread. */
        STORE_TAPS = 4,          /* The fixed cost of a vector of y, in taps. */
    };
    const tn_window *window = &shape->window;
    grid->channel_blocks = divide_up(y_channels(shape), grid->max_block.channels);
    grid->row_blocks = divide_up(window->height.windows, grid->max_block.rows);
    grid->column_blocks = divide_up(window->width.windows, grid->max_block.columns);
    int64_t blocks = shape->images * grid->channel_blocks * grid->row_blocks * grid->column_blocks;

    /* In double, since a pool's window may be far larger than x. */
    double taps = (double)window->height.taps * (double)window->width.taps * (double)shape->group_channels;
    double vectors = (double)tn_tensor_count(call->outputs[0]) * (double)shape->size / VECTOR_BYTES;
    int64_t threads = call->host->threads(call->host);
    grid->tasks = split_for_threads(threads, blocks, vectors * (taps + STORE_TAPS) / MIN_TASK_TAPS);
    return share_memory(&grid->memory, grid->tasks.count, threads);
}

window_block window_block_at(const window_shape *shape, const window_grid *grid, int64_t index) {
    const window_block *max_block = &grid->max_block;
    window_block block = {.left = index % grid->column_blocks * max_block->columns};
    index /= grid->column_blocks;
    block.top = index % grid->row_blocks * max_block->rows;
    index /= grid->row_blocks;
    block.channel = index % grid->channel_blocks * max_block->channels;
    block.image = index / grid->channel_blocks;

    block.channels = min(max_block->channels, y_channels(shape) - block.channel);
    block.rows = min(max_block->rows, shape->window.height.windows - block.top);
    block.columns = min(max_block->columns, shape->window.width.windows - block.left);
    return block;
}
