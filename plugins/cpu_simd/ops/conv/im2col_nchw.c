/* conv as the product of filters and patches, for a y whose planes are contiguous. The windows of an image
 * are the columns, so nothing is transposed. The filters are gathered again for each block, which suits few
 * or small ones. */
#include "../../engine/gemm/pack.h"
#include "conv.h"

bool suits_planar_product(const window_plan *plan) {
    enum { FEW_FILTERS = 32, FEW_STEPS = 80, MIN_WINDOWS = 64 };
    const tn_window_axis *height = &plan->window.height, *width = &plan->window.width;
    bool has_planes = plan->y.column == tn_dtype_size(plan->dtype) &&
                      rows_join(plan->y, height->windows, width->windows) &&
                      rows_join(plan->residual, height->windows, width->windows);
    if (!has_planes || height->windows * width->windows < MIN_WINDOWS)
        return false;
    if (plan->group_channels > 1 && tn_magnitude(plan->x.channel) < tn_magnitude(plan->x.column))
        return false;
    return plan->group_filters <= FEW_FILTERS ||
           plan->group_channels * height->taps * width->taps <= FEW_STEPS;
}

/* The steps of a block that belong to one tap: a range of channels. */
typedef struct tap_steps {
    int64_t down, across, channel, count;
    int64_t done; /* The block's steps before these. */
} tap_steps;

static tap_steps first_tap(const window_plan *plan, const product_block *block) {
    int64_t number = block->first_step / plan->group_channels,
            channel = block->first_step % plan->group_channels;
    return (tap_steps){.down = number / plan->window.width.taps,
                       .across = number % plan->window.width.taps,
                       .channel = channel,
                       .count = min(block->steps, plan->group_channels - channel)};
}

/* After the last, the count is 0. */
static void next_tap(const window_plan *plan, const product_block *block, tap_steps *part) {
    part->done += part->count;
    part->count = min(block->steps - part->done, plan->group_channels);
    part->channel = 0;
    if (++part->across < plan->window.width.taps)
        return;
    part->across = 0;
    part->down++;
}

static int64_t first_filter(const window_plan *plan, const product_block *block) {
    return block->matrix % plan->groups * plan->group_filters + block->top;
}

static row_view feed_filter_rows(const void *state, const product_block *block, char *buffer) {
    const tn_call *call = state;
    const window_plan *plan = call->plan;
    const tn_tensor *w = call->inputs[W];
    tn_image_strides strides = tn_image_strides_of(w, w->rank);
    row_view rows = {.data = buffer, .stride = packed_row_stride(plan->product.problem.type, block->steps)};
    int64_t filter = first_filter(plan, block);
    for (tap_steps part = first_tap(plan, block); part.count > 0; next_tap(plan, block, &part)) {
        tile weights = tile_at(pixel_at(w, strides, filter, part.channel, part.down, part.across),
                               strides.batch, strides.channel);
        tile_convert(typed(tile_at(buffer + part.done * plan->size, rows.stride, plan->size), plan->working),
                     typed(weights, w->dtype), block->rows, part.count);
    }
    return rows;
}

/* One tap of a run of windows, into a panel whose pads are already zero. */
static void copy_tap(const tn_call *call, const window_block *run, const tap_steps *part, row_view panel) {
    const window_plan *plan = call->plan;
    const tn_window_axis *width = &plan->window.width;
    int64_t row = tn_tap_position(&plan->window.height, run->top, part->down),
            left = tn_tap_position(width, run->left, part->across);
    int64_t first = tn_count_below(left, width->stride, run->columns, 0),
            end = tn_count_below(left, width->stride, run->columns, width->length);
    if (row < 0 || row >= plan->window.height.length || first == end)
        return;
    char *pixels = pixel_at(call->inputs[X], plan->x, run->image, run->channel + part->channel, row,
                            left + first * width->stride);
    tile target = tile_at(from_row(panel, part->done).data + first * plan->size, panel.stride, plan->size);
    tile_convert(typed(target, plan->working),
                 typed(tile_at(pixels, plan->x.channel, width->stride * plan->x.column), plan->dtype),
                 part->count, end - first);
}

static bool touches_pads(const tn_window_axis *axis, int64_t first, int64_t windows) {
    int64_t start = tn_tap_position(axis, first, 0);
    return start < 0 || start + tn_window_span(axis, windows) > axis->length;
}

/* `left` is the panel's first window in its image. */
static void fill_panel(const tn_call *call, const product_block *block, int64_t left, int64_t columns,
                       row_view panel) {
    const window_plan *plan = call->plan;
    window_block run = window_run_at(plan, left, columns);
    bool is_whole = run.columns * plan->size == panel.stride &&
                    !touches_pads(&plan->window.height, run.top, 1) &&
                    !touches_pads(&plan->window.width, run.left, run.columns);
    if (!is_whole)
        memset(panel.data, 0, (size_t)(block->steps * panel.stride));
    run.image = block->matrix / plan->groups;
    run.channel = block->matrix % plan->groups * plan->group_channels;
    const tap_steps first = first_tap(plan, block);
    while (run.columns > 0) {
        for (tap_steps part = first; part.count > 0; next_tap(plan, block, &part))
            copy_tap(call, &run, &part, panel);
        panel.data += run.columns * plan->size;
        columns -= run.columns;
        run.top++;
        run.left = 0;
        run.columns = min(columns, plan->window.width.windows);
    }
}

static b_view feed_patch_panels(const void *state, const product_block *block, char *buffer) {
    const tn_call *call = state;
    const window_plan *plan = call->plan;
    const product_type type = plan->product.problem.type;
    b_view b = packed_panels(type, block->steps, block->columns, buffer);
    for (int64_t done = 0; done < block->columns; done += panel_columns(type), buffer += b.panel_stride)
        fill_panel(call, block, block->left + done, min(block->columns - done, panel_columns(type)),
                   (row_view){.data = buffer, .stride = b.step_stride});
    return b;
}

/* A row for each filter of the block. The tensor may be NULL. */
static tile planes_of(const window_plan *plan, const tn_tensor *tensor, tn_image_strides strides,
                      const product_block *block) {
    if (!tensor)
        return (tile){0};
    char *first =
        pixel_at(tensor, strides, block->matrix / plan->groups, first_filter(plan, block), 0, block->left);
    return tile_at(first, strides.channel, strides.column);
}

static row_view place_sums(const void *state, const product_block *block) {
    const tn_call *call = state;
    const window_plan *plan = call->plan;
    return (row_view){.data = planes_of(plan, call->outputs[0], plan->y, block).data,
                      .stride = plan->y.channel};
}

static void finish(const void *state, const product_block *block, row_view sums) {
    const tn_call *call = state;
    const window_plan *plan = call->plan;
    const tn_tensor *bias = call->inputs[BIAS];
    ending steps = {
        .dtype = plan->dtype,
        .activation = (int)call->params[TN_CONV_ACTIVATION].i,
        .adds_residual_first = true,
        .y = planes_of(plan, call->outputs[0], plan->y, block),
        .bias = planes_of(plan, bias, (tn_image_strides){.channel = tn_broadcast_stride(bias, 0)}, block),
        .residual = planes_of(plan, call->inputs[RESIDUAL], plan->residual, block)};
    apply_ending(&steps, sums, block->rows, block->columns);
}

static void run(const tn_call *call) {
    const window_plan *plan = call->plan;
    product_operands operands = {.state = call,
                                 .feed_a = feed_filter_rows,
                                 .feed_b = feed_patch_panels,
                                 .place_sums = place_sums,
                                 .finish = finish};
    product_run(call->host, &plan->product, &operands, call->workspace);
}

uint64_t prepare_planar_product(const tn_call *call, window_plan *plan) {
    const tn_window *window = &plan->window;
    product_problem problem = {.type = product_type_of(plan->working),
                               .method = BY_TILES,
                               .matrices = plan->images * plan->groups,
                               .rows = plan->group_filters,
                               .columns = window->height.windows * window->width.windows,
                               .steps = plan->group_channels * window->height.taps * window->width.taps,
                               .buffers_a = true,
                               .buffers_b = true,
                               .buffers_sums = plan->dtype != plan->working};
    plan->run = run;
    return (uint64_t)product_prepare(&plan->product, &problem, call->host->threads(call->host));
}
