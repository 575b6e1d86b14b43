/* Folding with a window of one row in each lane. Each row of x is staged with its pads, in a phase for each
 * position within a stride, so that every tap is one contiguous load. */
#include "conv.h"

enum { REGION_BYTES = 32 << 10, MAX_REGION_BYTES = 512 << 10 };

static int64_t phase_count_of(const tn_window_axis *width) {
    return min(width->stride, tn_window_span(width, 1));
}

/* In elements. It has room for whole vectors of windows. */
static int64_t phase_length(const window_plan *plan, int64_t columns) {
    const tn_window_axis *width = &plan->window.width;
    return round_up(columns, VECTOR_BYTES / plan->size) + (tn_window_span(width, 1) - 1) / width->stride;
}

bool fits_planes(const window_plan *plan) {
    const tn_window *window = &plan->window;
    double row_bytes =
        (double)phase_count_of(&window->width) * (double)phase_length(plan, 1) * (double)plan->size;
    return plan->group_channels > 0 &&
           (double)plan->group_channels * (double)tn_window_span(&window->height, 1) * row_bytes <=
               MAX_REGION_BYTES;
}

static int64_t staged_row_stride(const folding_plan *folding) {
    return folding->phases * folding->phase_pitch;
}

/* The pads get what changes no result. */
static void stage_phase(const tn_call *call, const window_block *block, int64_t channel, int64_t phase,
                        tile target) {
    const window_plan *plan = call->plan;
    const tn_window_axis *height = &plan->window.height, *width = &plan->window.width;
    int64_t top = tn_tap_position(height, block->top, 0),
            left = tn_tap_position(width, block->left, 0) + phase;
    int64_t rows = tn_window_span(height, block->rows), columns = phase_length(plan, block->columns);
    tn_range down = {tn_count_below(top, 1, rows, 0), tn_count_below(top, 1, rows, height->length)};
    tn_range across = {tn_count_below(left, width->stride, columns, 0),
                       tn_count_below(left, width->stride, columns, width->length)};
    _Alignas(8) char neutral[sizeof(double)];
    tn_store_float(neutral, plan->working, plan->fold == MAXIMUM ? -INFINITY : 0);
    const tile pad = tile_at(neutral, 0, 0);
    const struct {
        int64_t row, column, rows, columns;
    } borders[] = {{0, 0, down.first, columns},
                   {down.end, 0, rows - down.end, columns},
                   {down.first, 0, down.end - down.first, across.first},
                   {down.first, across.end, down.end - down.first, columns - across.end}};
    for (size_t i = 0; i < sizeof borders / sizeof *borders; i++)
        if (borders[i].rows > 0 && borders[i].columns > 0)
            tile_copy(tile_from(target, borders[i].row, borders[i].column), pad, borders[i].rows,
                      borders[i].columns, plan->size);
    if (down.first == down.end || across.first == across.end)
        return;
    tile source = tile_at(pixel_at(call->inputs[X], plan->x, block->image, channel, top + down.first,
                                   left + across.first * width->stride),
                          plan->x.row, width->stride * plan->x.column);
    tile_convert(typed(tile_from(target, down.first, across.first), plan->working),
                 typed(source, plan->dtype), down.end - down.first, across.end - across.first);
}

/* Returns their number. Each has a vector of its weight. */
static int64_t list_taps(const window_plan *plan, tap *taps) {
    const folding_plan *folding = &plan->folding;
    const tn_window_axis *height = &plan->window.height, *width = &plan->window.width;
    int64_t count = 0;
    for (int64_t i = 0; i < height->taps; i++)
        for (int64_t j = 0; j < width->taps; j++)
            for (int64_t channel = 0; channel < plan->group_channels; channel++, count++) {
                int64_t row = channel * folding->staged_rows + i * height->dilation,
                        column = j * width->dilation;
                taps[count] = (tap){.x = row * staged_row_stride(folding) +
                                         column % width->stride * folding->phase_pitch +
                                         column / width->stride * plan->size,
                                    .weights = count * VECTOR_BYTES};
            }
    return count;
}

static void spread_weights(const tn_call *call, int64_t filter, char *vectors) {
    const window_plan *plan = call->plan;
    const tn_tensor *w = call->inputs[W];
    tn_image_strides strides = tn_image_strides_of(w, w->rank);
    for (int64_t i = 0; i < plan->window.height.taps; i++)
        for (int64_t j = 0; j < plan->window.width.taps; j++)
            for (int64_t channel = 0; channel < plan->group_channels; channel++, vectors += VECTOR_BYTES) {
                double weight = tn_load_float(pixel_at(w, strides, filter, channel, i, j), w->dtype);
                store(vectors,
                      plan->working == TN_F64 ? (vu8)SPLAT(vf64, weight) : (vu8)SPLAT(vf32, (float)weight));
            }
}

/* `counts` holds those of the columns from `*counted` on, if that is not negative. */
static void divide_sums(const tn_call *call, const window_block *block, row_view sums, char *counts,
                        int64_t *counted) {
    const window_plan *plan = call->plan;
    int counts_pads = (int)call->params[TN_AVERAGE_POOL_COUNT_PADS].i;
    for (int64_t i = 0; *counted != block->left && i < block->columns; i++)
        tn_store_float(counts + i * plan->size, plan->working,
                       (double)tn_averaged_taps(&plan->window.width, block->left + i, counts_pads));
    *counted = block->left;
    for (int64_t row = 0; row < block->rows; row++)
        FOR_DTYPE(tap_folds, plan->dtype)
            ->divide(from_row(sums, row).data, block->columns,
                     (double)tn_averaged_taps(&plan->window.height, block->top + row, counts_pads), counts);
}

static void stage_block(const tn_call *call, const window_block *block, char *buffer) {
    const window_plan *plan = call->plan;
    const folding_plan *folding = &plan->folding;
    int64_t first_channel = block->channel / plan->group_filters * plan->group_channels,
            row_stride = staged_row_stride(folding);
    for (int64_t channel = 0; channel < plan->group_channels; channel++)
        for (int64_t phase = 0; phase < folding->phases; phase++)
            stage_phase(
                call, block, first_channel + channel, phase,
                tile_at(buffer + channel * folding->staged_rows * row_stride + phase * folding->phase_pitch,
                        row_stride, plan->size));
}

static void run_task(void *argument, int64_t task, int32_t worker) {
    const tn_call *call = argument;
    const window_plan *plan = call->plan;
    const folding_plan *folding = &plan->folding;
    char *memory = memory_of_task(&folding->memory, call->workspace, task, worker),
         *weights = memory + folding->weights_offset;
    tap *taps = (tap *)(memory + folding->taps_offset);
    tap_run run = {.x = {memory + folding->x_offset, plan->window.height.stride * staged_row_stride(folding)},
                   .taps = taps,
                   .tap_count = list_taps(plan, taps),
                   .weights = weights};
    int64_t counted = -1;
    for (piece_range blocks = pieces_of_task(folding->tasks, task); blocks.first < blocks.end;
         blocks.first++) {
        window_block block = window_block_at(plan, blocks.first);
        stage_block(call, &block, run.x.data);
        run.rows = block.rows;
        run.lanes = round_up(block.columns, VECTOR_BYTES / plan->size);
        run.sums = (row_view){.data = memory + folding->sums_offset, .stride = run.lanes * plan->size};
        for (int64_t end = block.channel + block.channels; block.channel < end; block.channel++) {
            if (plan->fold == WEIGHTED_SUM)
                spread_weights(call, block.channel, weights);
            FOR_DTYPE(tap_folds, plan->dtype)->fold[plan->fold](&run);
            if (plan->fold == PLAIN_SUM)
                divide_sums(call, &block, run.sums, memory + folding->counts_offset, &counted);
            store_block(call, &block, run.sums, true);
        }
    }
}

static void run(const tn_call *call) {
    const window_plan *plan = call->plan;
    run_tasks(call->host, plan->folding.tasks.count, run_task, (void *)call);
}

uint64_t prepare_by_planes(const tn_call *call, window_plan *plan) {
    folding_plan *folding = &plan->folding;
    const tn_window_axis *height = &plan->window.height, *width = &plan->window.width;
    folding->phases = phase_count_of(width);
    int64_t elements = REGION_BYTES / plan->size / plan->group_channels / folding->phases;
    window_block most = {
        .channels = plan->group_filters,
        .columns = even_piece(width->windows, max(elements / tn_window_span(height, 1) / 2, 32), 16)};
    most.rows =
        even_piece(height->windows, windows_within(height, elements / phase_length(plan, most.columns)), 1);
    folding->most = most;
    folding->phase_pitch = phase_length(plan, most.columns) * plan->size;
    folding->staged_rows = tn_window_span(height, most.rows);
    int64_t taps = height->taps * width->taps * plan->group_channels,
            row_bytes = round_up(most.columns * plan->size, VECTOR_BYTES);
    folding->taps_offset = reserve(&folding->memory, taps * (int64_t)sizeof(tap));
    folding->weights_offset = reserve(&folding->memory, plan->fold == WEIGHTED_SUM ? taps * VECTOR_BYTES : 0);
    folding->x_offset =
        reserve(&folding->memory, plan->group_channels * folding->staged_rows * staged_row_stride(folding));
    folding->sums_offset = reserve(&folding->memory, most.rows * row_bytes);
    folding->counts_offset = reserve(&folding->memory, row_bytes);
    plan->run = run;
    return share_blocks(call, plan);
}
