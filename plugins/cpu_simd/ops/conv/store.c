/* Cutting y into blocks, and storing them. */
#include "conv.h"

uint64_t share_blocks(const tn_call *call, window_plan *plan) {
    enum { MIN_TASK_TAPS = 1 << 13 };
    folding_plan *folding = &plan->folding;
    const tn_window *window = &plan->window;
    folding->channel_blocks = divide_up(plan->groups * plan->group_filters, folding->most.channels);
    folding->row_blocks = divide_up(window->height.windows, folding->most.rows);
    folding->column_blocks = divide_up(window->width.windows, folding->most.columns);
    double taps = (double)window->height.taps * (double)window->width.taps * (double)plan->group_channels + 4;
    double vectors = (double)tn_tensor_count(call->outputs[0]) * (double)plan->size / VECTOR_BYTES;
    int64_t threads = call->host->threads(call->host);
    folding->tasks = split_for_threads(
        threads, plan->images * folding->channel_blocks * folding->row_blocks * folding->column_blocks,
        vectors * taps / MIN_TASK_TAPS);
    return share_memory(&folding->memory, folding->tasks.count, threads);
}

window_block window_block_at(const window_plan *plan, int64_t index) {
    const folding_plan *folding = &plan->folding;
    window_block block = {.left = index % folding->column_blocks * folding->most.columns};
    index /= folding->column_blocks;
    block.top = index % folding->row_blocks * folding->most.rows;
    index /= folding->row_blocks;
    block.channel = index % folding->channel_blocks * folding->most.channels;
    block.image = index / folding->channel_blocks;
    block.channels = min(folding->most.channels, plan->groups * plan->group_filters - block.channel);
    block.rows = min(folding->most.rows, plan->window.height.windows - block.top);
    block.columns = min(folding->most.columns, plan->window.width.windows - block.left);
    return block;
}

static tile tile_of(const tn_tensor *tensor, tn_image_strides strides, const window_block *block,
                    bool is_planar) {
    if (!tensor)
        return (tile){0};
    char *first = pixel_at(tensor, strides, block->image, block->channel, block->top, block->left);
    return is_planar ? tile_at(first, strides.row, strides.column)
                     : tile_at(first, strides.column, strides.channel);
}

static void store_tile(const tn_call *call, const window_block *block, row_view sums, int64_t rows,
                       int64_t columns, bool is_planar) {
    const window_plan *plan = call->plan;
    tile y = tile_of(call->outputs[0], plan->y, block, is_planar);
    if (plan->fold != WEIGHTED_SUM) {
        if (y.data != sums.data)
            tile_convert(typed(y, plan->dtype), typed_rows(sums, plan->working), rows, columns);
        return;
    }
    const tn_tensor *bias = call->inputs[BIAS];
    ending steps = {
        .dtype = plan->dtype,
        .activation = (int)call->params[TN_CONV_ACTIVATION].i,
        .adds_residual_first = true,
        .y = y,
        .bias = tile_of(bias, (tn_image_strides){.channel = tn_broadcast_stride(bias, 0)}, block, is_planar),
        .residual = tile_of(call->inputs[RESIDUAL], plan->residual, block, is_planar)};
    apply_ending(&steps, sums, rows, columns);
}

void store_block(const tn_call *call, const window_block *block, row_view sums, bool is_planar) {
    const window_plan *plan = call->plan;
    if (is_planar) {
        store_tile(call, block, sums, block->rows, block->columns, true);
        return;
    }
    bool joins = rows_join(plan->y, block->rows, block->columns) &&
                 rows_join(plan->residual, block->rows, block->columns);
    int64_t rows_at_once = joins ? block->rows : 1;
    for (window_block part = *block; part.top < block->top + block->rows; part.top += rows_at_once)
        store_tile(call, &part, from_row(sums, (part.top - block->top) * block->columns),
                   rows_at_once * block->columns, block->channels, false);
}
