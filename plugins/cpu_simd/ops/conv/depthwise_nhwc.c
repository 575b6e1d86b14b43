/* Folding with a channel in each lane. Taps in the pads are left out. An x that is not channels-last in the
 * working dtype is staged so, a region at a time. */
#include "../../engine/gemm/pack.h"
#include "conv.h"

enum { REGION_BYTES = 48 << 10, MAX_CHANNELS = 256 };

/* A block's part of x. `data` is at the row `top` and the column `left`. */
typedef struct region {
    char *data;
    int64_t top, left, row_stride, column_stride;
} region;

static tn_range covered_by(const tn_window_axis *axis, int64_t first, int64_t windows) {
    int64_t start = tn_tap_position(axis, first, 0);
    return (tn_range){.first = max(start, 0),
                      .end = min(start + tn_window_span(axis, windows), axis->length)};
}

static region region_of(const tn_call *call, const window_block *block, char *buffer) {
    const window_plan *plan = call->plan;
    if (!plan->folding.stages_x)
        return (region){.data = pixel_at(call->inputs[X], plan->x, block->image, block->channel, 0, 0),
                        .row_stride = plan->x.row,
                        .column_stride = plan->x.column};
    tn_range rows = covered_by(&plan->window.height, block->top, block->rows),
             columns = covered_by(&plan->window.width, block->left, block->columns);
    int64_t height = rows.end - rows.first, width = columns.end - columns.first;
    region staged = {.data = buffer,
                     .top = rows.first,
                     .left = columns.first,
                     .column_stride = block->channels * plan->size};
    staged.row_stride = max(width, 0) * staged.column_stride;
    int64_t rows_at_once = rows_join(plan->x, height, width) ? height : 1;
    for (int64_t row = 0; row < height && width > 0 && plan->group_channels > 0; row += rows_at_once) {
        tile pixels = tile_at(
            pixel_at(call->inputs[X], plan->x, block->image, block->channel, rows.first + row, columns.first),
            plan->x.column, plan->x.channel);
        tile_convert(
            typed(tile_at(buffer + row * staged.row_stride, staged.column_stride, plan->size), plan->working),
            typed(pixels, plan->dtype), rows_at_once * width, block->channels);
    }
    return staged;
}

/* Returns their number. */
static int64_t list_taps(const window_plan *plan, const region *x, int64_t row, int64_t column,
                         int64_t step_stride, tap *taps) {
    const tn_window_axis *height = &plan->window.height, *width = &plan->window.width;
    tn_range down = tn_taps_inside(height, row), across = tn_taps_inside(width, column);
    int64_t count = 0;
    for (int64_t i = down.first; i < down.end && plan->group_channels > 0; i++)
        for (int64_t j = across.first; j < across.end; j++)
            taps[count++] = (tap){.x = (tn_tap_position(height, row, i) - x->top) * x->row_stride +
                                       (tn_tap_position(width, column, j) - x->left) * x->column_stride,
                                  .weights = (i * width->taps + j) * step_stride};
    return count;
}

/* The windows that lie wholly in x along the row are one run, and each of the others is its own. */
static void fold_row(const tn_call *call, const window_block *block, int64_t row, const region *x,
                     b_view weights, row_view sums, tap *taps) {
    const window_plan *plan = call->plan;
    const tn_window_axis *width = &plan->window.width;
    const tap_kernels *kernels = FOR_DTYPE(tap_folds, plan->dtype);
    tn_range whole = tn_whole_windows(width);
    tap_run run = {.x = {x->data, width->stride * x->column_stride},
                   .lanes = block->channels,
                   .taps = taps,
                   .weights = weights.data,
                   .vector_stride = VECTOR_BYTES,
                   .panel_stride = weights.panel_stride,
                   .sums_ahead = plan->folding.sums_in_y ? plan->y.row : 0};
    if (plan->kernel_finishes) {
        run.bias = bias_from(call, block->channel);
        run.applies_relu = call->params[TN_CONV_ACTIVATION].i == TN_ACTIVATION_RELU;
    }
    for (int64_t column = block->left, end = column + block->columns; column < end; column += run.rows) {
        run.rows = column >= whole.first && column < whole.end ? min(whole.end, end) - column : 1;
        run.sums = from_row(sums, column - block->left);
        run.tap_count = list_taps(plan, x, row, column, weights.step_stride, taps);
        if (run.tap_count > 0)
            run.x_ahead = taps[run.tap_count - 1].x + plan->window.height.stride * x->row_stride;
        kernels->fold[plan->fold](&run);
        if (plan->fold != PLAIN_SUM)
            continue;
        int counts_pads = (int)call->params[TN_AVERAGE_POOL_COUNT_PADS].i;
        double count = (double)tn_averaged_taps(&plan->window.height, row, counts_pads) *
                       (double)tn_averaged_taps(width, column, counts_pads);
        for (int64_t i = 0; i < run.rows; i++)
            kernels->divide(from_row(run.sums, i).data, block->channels, count, NULL);
    }
}

static void fold_block(const tn_call *call, const window_block *block, b_view weights, char *memory) {
    const window_plan *plan = call->plan;
    const folding_plan *folding = &plan->folding;
    region x = region_of(call, block, memory + folding->x_offset);
    row_view buffered = {.data = memory + folding->sums_offset, .stride = block->channels * plan->size};
    for (int64_t row = block->top; row < block->top + block->rows; row++) {
        row_view sums = from_row(buffered, (row - block->top) * block->columns);
        if (folding->sums_in_y)
            sums = (row_view){
                .data = pixel_at(call->outputs[0], plan->y, block->image, block->channel, row, block->left),
                .stride = plan->y.column};
        fold_row(call, block, row, &x, weights, sums, (tap *)(memory + folding->taps_offset));
        window_block one_row = *block;
        one_row.top = row;
        one_row.rows = 1;
        if (folding->sums_in_y && !plan->kernel_finishes)
            store_block(call, &one_row, sums, false);
    }
    if (!folding->sums_in_y)
        store_block(call, block, buffered, false);
}

static void run_task(void *argument, int64_t task, int32_t worker) {
    const tn_call *call = argument;
    const window_plan *plan = call->plan;
    const folding_plan *folding = &plan->folding;
    char *memory = memory_of_task(&folding->memory, call->workspace, task, worker);
    product_block fed = {.left = -1, .steps = plan->filters.layout.steps};
    b_view weights = {0};
    for (piece_range blocks = pieces_of_task(folding->tasks, task); blocks.first < blocks.end;
         blocks.first++) {
        window_block block = window_block_at(plan, blocks.first);
        if (fed.steps > 0 && fed.left != block.channel) {
            fed.left = block.channel;
            fed.columns = block.channels;
            weights =
                feed_filters(call->inputs[W], &plan->filters, &fed,
                             filters_need_buffer(&plan->filters) ? memory + folding->weights_offset : NULL);
        }
        fold_block(call, &block, weights, memory);
    }
}

static void run(const tn_call *call) {
    const window_plan *plan = call->plan;
    run_tasks(call->host, plan->folding.tasks.count, run_task, (void *)call);
}

/* A staged region is a few vectors of channels, and more only if the image is small. */
static window_block largest_block(const window_plan *plan) {
    const tn_window_axis *height = &plan->window.height, *width = &plan->window.width;
    int64_t unit = panel_columns(product_type_of(plan->working)), max_channels = MAX_CHANNELS;
    double image_bytes = (double)max(height->length, height->windows) *
                         (double)max(width->length, width->windows) * (double)plan->size;
    if (plan->folding.stages_x || !plan->folding.sums_in_y)
        max_channels = (int64_t)fmax((double)unit, fmin(MAX_CHANNELS, REGION_BYTES / image_bytes));
    window_block most = {
        .channels = even_piece(plan->groups * plan->group_filters, max_channels / unit * unit, unit)};
    int64_t pixels = REGION_BYTES / (most.channels * plan->size);
    if (!plan->folding.stages_x)
        pixels *= tn_window_span(height, 1) < 8 ? tn_window_span(height, 1) : 8;
    int64_t min_rows = max(min(tn_window_span(height, 1), height->length), 1);
    most.columns = even_piece(width->windows, max(windows_within(width, pixels / min_rows), 8), 1);
    int64_t row_pixels = max(min(tn_window_span(width, most.columns), width->length), most.columns);
    most.rows = even_piece(height->windows, windows_within(height, pixels / row_pixels), 1);
    return most;
}

uint64_t prepare_by_channels(const tn_call *call, window_plan *plan) {
    folding_plan *folding = &plan->folding;
    const tn_window_axis *height = &plan->window.height, *width = &plan->window.width;
    bool is_working = plan->dtype == plan->working, is_single = plan->groups * plan->group_filters == 1;
    folding->stages_x =
        !is_working || (plan->x.channel != plan->size && !is_single) || tn_tensor_count(call->inputs[X]) == 0;
    folding->sums_in_y = is_working && (plan->y.channel == plan->size || is_single);
    plan->kernel_finishes = plan->fold == WEIGHTED_SUM && folding->sums_in_y && has_simple_ending(call);
    window_block most = folding->most = largest_block(plan);
    int64_t pixel_bytes = most.channels * plan->size;
    folding->taps_offset =
        reserve(&folding->memory, (min(height->taps, height->length) * min(width->taps, width->length) + 1) *
                                      (int64_t)sizeof(tap));
    if (folding->stages_x)
        folding->x_offset = reserve(
            &folding->memory, min(tn_window_span(height, most.rows), height->length) *
                                  min(tn_window_span(width, most.columns), width->length) * pixel_bytes);
    if (!folding->sums_in_y)
        folding->sums_offset = reserve(&folding->memory, most.rows * most.columns * pixel_bytes);
    if (plan->fold == WEIGHTED_SUM && filters_need_buffer(&plan->filters))
        folding->weights_offset =
            reserve(&folding->memory, packed_panels_size(product_type_of(plan->working),
                                                         plan->filters.layout.steps, most.channels));
    plan->run = run;
    return share_blocks(call, plan);
}
