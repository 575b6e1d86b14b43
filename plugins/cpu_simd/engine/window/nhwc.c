#include "nhwc.h"

#include "../converted.h"
#include "../gemm/kernel.h"

enum {
    REGION_BYTES = 48 << 10, /* The aim for a block's part of x, so that it stays near L1. */
    MAX_CHANNELS = 256,
    MIN_COLUMNS = 8, /* A full tile of the microkernel. */
    MAX_IN_PLACE_GROWTH = 8,
};

/* ---- Planning ---- */

/* A block that is staged or buffered has one panel of channels, and more only if the image is small. */
static int64_t block_channels(const window_shape *shape, const nhwc_plan *plan) {
    const tn_window_axis *height = &shape->window.height;
    const tn_window_axis *width = &shape->window.width;
    int64_t nr = gemm_kernel_for(shape->working)->nr;

    int64_t max_channels = MAX_CHANNELS;
    if (plan->stages_x || !plan->acc_is_y) {
        double plane_bytes = (double)max(height->length, height->windows) *
                             (double)max(width->length, width->windows) * (double)shape->size;
        max_channels = (int64_t)fmax((double)nr, fmin(MAX_CHANNELS, REGION_BYTES / plane_bytes));
    }
    return even_piece(y_channels(shape), max_channels / nr * nr, nr);
}

static window_block choose_block(const window_shape *shape, const nhwc_plan *plan) {
    const tn_window_axis *height = &shape->window.height;
    const tn_window_axis *width = &shape->window.width;
    window_block block = {.channels = block_channels(shape, plan)};

    /* The pixels of x that a block may cover. An x that is read in place needs no buffer, and gets more. */
    int64_t pixels = REGION_BYTES / (block.channels * shape->size);
    if (!plan->stages_x)
        pixels *= min(tn_window_span(height, 1), MAX_IN_PLACE_GROWTH);

    /* As wide as one row of windows allows, and then as tall as that width allows. */
    int64_t min_rows = max(min(tn_window_span(height, 1), height->length), 1);
    block.columns = even_piece(width->windows, max(windows_within(width, pixels / min_rows), MIN_COLUMNS), 1);
    int64_t row_pixels = max(min(tn_window_span(width, block.columns), width->length), block.columns);
    block.rows = even_piece(height->windows, windows_within(height, pixels / row_pixels), 1);
    return block;
}

void nhwc_prepare(const tn_call *call, const window_shape *shape, nhwc_plan *plan) {
    const tn_window_axis *height = &shape->window.height;
    const tn_window_axis *width = &shape->window.width;
    bool is_working = shape->dtype == shape->working;
    bool has_one_channel = y_channels(shape) == 1;

    /* An empty x may have no address to count from, so it counts as staged. */
    bool x_is_nhwc = is_working && (shape->x.channel == shape->size || has_one_channel);
    plan->stages_x = !x_is_nhwc || tn_tensor_count(call->inputs[0]) == 0;
    plan->acc_is_y = is_working && (shape->y.channel == shape->size || has_one_channel);
    window_block block = plan->grid.max_block = choose_block(shape, plan);

    task_memory *memory = &plan->grid.memory;
    int64_t pixel_bytes = block.channels * shape->size;
    int64_t max_taps = min(height->taps, height->length) * min(width->taps, width->length);
    plan->taps_offset = reserve(memory, (max_taps + 1) * (int64_t)sizeof(tap_offsets));
    if (plan->stages_x) {
        int64_t rows = min(tn_window_span(height, block.rows), height->length);
        int64_t columns = min(tn_window_span(width, block.columns), width->length);
        plan->x_offset = reserve(memory, rows * columns * pixel_bytes);
    }
    if (!plan->acc_is_y)
        plan->acc_offset = reserve(memory, block.rows * block.columns * pixel_bytes);
}

/* ---- Running ---- */

static nhwc_region stage_x(const tn_tensor *x, const window_shape *shape, const window_block *block,
                           char *buffer) {
    tn_range rows = covered_by(&shape->window.height, block->top, block->rows);
    tn_range columns = covered_by(&shape->window.width, block->left, block->columns);
    int64_t height = rows.end - rows.first;
    int64_t width = columns.end - columns.first;

    nhwc_region staged = {.data = buffer,
                          .top = rows.first,
                          .left = columns.first,
                          .column_stride = block->channels * shape->size};
    staged.row_stride = max(width, 0) * staged.column_stride;
    if (width <= 0 || shape->group_channels == 0)
        return staged;

    int64_t rows_at_once = rows_join(shape->x, height, width) ? height : 1;
    for (int64_t row = rows.first; row < rows.end; row += rows_at_once) {
        tile pixels = tile_at(pixel_at(x, shape->x, block->image, block->channel, row, columns.first),
                              shape->x.column, shape->x.channel);
        tile_convert(typed_rows(nhwc_row(&staged, row), shape->working), typed(pixels, shape->dtype),
                     rows_at_once * width, block->channels);
    }
    return staged;
}

nhwc_work nhwc_start_block(const tn_call *call, const window_shape *shape, const nhwc_plan *plan,
                           const window_block *block, char *memory) {
    nhwc_work work = {.shape = shape,
                      .block = block,
                      .acc = {.top = block->top, .left = block->left},
                      .taps = (tap_offsets *)(memory + plan->taps_offset),
                      .unpadded = tn_whole_windows(&shape->window.width)};

    if (plan->stages_x)
        work.x = stage_x(call->inputs[0], shape, block, memory + plan->x_offset);
    else
        work.x =
            (nhwc_region){.data = pixel_at(call->inputs[0], shape->x, block->image, block->channel, 0, 0),
                          .row_stride = shape->x.row,
                          .column_stride = shape->x.column};

    if (plan->acc_is_y) {
        work.acc.data = nhwc_tile(call->outputs[0], shape->y, block).data;
        work.acc.column_stride = shape->y.column;
        work.acc.row_stride = shape->y.row;
    } else {
        work.acc.data = memory + plan->acc_offset;
        work.acc.column_stride = block->channels * shape->size;
        work.acc.row_stride = block->columns * work.acc.column_stride;
    }

    /* Every run starts from the region's first pixel, and its taps' offsets lead to its first window. */
    work.run =
        (tap_run){.x = {.data = work.x.data, .stride = shape->window.width.stride * work.x.column_stride},
                  .lanes = block->channels,
                  .taps = work.taps,
                  .acc_prefetch = plan->acc_is_y ? shape->y.row : 0};
    return work;
}

/* Lists the taps of one window that lie in x, and returns their number. */
static int64_t list_taps(const window_shape *shape, nhwc_region x, int64_t row, int64_t column,
                         int64_t k_stride, tap_offsets *taps) {
    const tn_window_axis *height = &shape->window.height;
    const tn_window_axis *width = &shape->window.width;
    tn_range down = tn_taps_inside(height, row);
    tn_range across = tn_taps_inside(width, column);

    int64_t count = 0;
    for (int64_t i = down.first; i < down.end && shape->group_channels > 0; i++)
        for (int64_t j = across.first; j < across.end; j++)
            taps[count++] = (tap_offsets){.x = (tn_tap_position(height, row, i) - x.top) * x.row_stride +
                                               (tn_tap_position(width, column, j) - x.left) * x.column_stride,
                                          .weights = (i * width->taps + j) * k_stride};
    return count;
}

void nhwc_find_run(nhwc_work *work, int64_t row, int64_t column, int64_t k_stride) {
    const window_block *block = work->block;
    tap_run *run = &work->run;

    bool is_unpadded = column >= work->unpadded.first && column < work->unpadded.end;
    run->rows = is_unpadded ? min(work->unpadded.end, block->left + block->columns) - column : 1;
    run->acc = from_row(nhwc_row(&work->acc, row), column - block->left);
    run->tap_count = list_taps(work->shape, work->x, row, column, k_stride, work->taps);

    /* The next row of windows will be the first to read the pixel a stride below the last tap. */
    if (run->tap_count > 0)
        run->x_prefetch =
            work->taps[run->tap_count - 1].x + work->shape->window.height.stride * work->x.row_stride;
}
