/* conv as a product. Each row of a is the patch of x under one window, and is gathered only when the engine
 * asks for it, unless pixels.c can read it in place. The groups are the batch. */
#include "../../engine/gemm/pack.h"
#include "conv.h"

/* The bytes from one pixel to the next, if that is the same throughout. Else 0. */
static int64_t even_stride(tn_image_strides strides, int64_t images, int64_t rows, int64_t columns) {
    int64_t stride = strides.column;
    if (columns == 1)
        stride = rows == 1 ? strides.batch : strides.row;
    bool is_even = (rows == 1 || strides.row == columns * stride) &&
                   (images == 1 || strides.batch == rows * columns * stride);
    return is_even ? stride : 0;
}

static int64_t y_pixel_stride(const window_plan *plan) {
    return even_stride(plan->y, plan->images, plan->window.height.windows, plan->window.width.windows);
}

static int64_t x_pixel_stride(const window_plan *plan) {
    return even_stride(plan->x, plan->images, plan->window.height.length, plan->window.width.length);
}

/* One row of x under one row of the kernel, and the part of the patches that it fills. */
typedef struct patch_rows {
    const window_plan *plan;
    const char *x;
    row_view target; /* From the first of the windows. */
    tn_range windows;
} patch_rows;

static void write_zeros(row_view target, tn_range rows, int64_t bytes) {
    for (int64_t row = rows.first; row < rows.end; row++)
        memset(from_row(target, row).data, 0, (size_t)bytes);
}

static tn_range within(tn_range range, tn_range limits) {
    int64_t first = min(max(range.first, limits.first), limits.end);
    return (tn_range){.first = first, .end = max(min(range.end, limits.end), first)};
}

/* `count` steps of those windows, which lie evenly spaced in x from that tap and channel on. */
static void copy_steps(const patch_rows *rows, tn_range windows, int64_t across, int64_t channel,
                       int64_t done, int64_t count) {
    const window_plan *plan = rows->plan;
    if (windows.first == windows.end)
        return;
    const char *first = rows->x +
                        tn_tap_position(&plan->window.width, windows.first, across) * plan->x.column +
                        channel * plan->x.channel;
    int64_t step_stride =
        plan->group_channels > 1 ? plan->x.channel : plan->window.width.dilation * plan->x.column;
    row_view target = from_row(rows->target, windows.first - rows->windows.first);
    target.data += done * plan->size;
    tile_convert(typed_rows(target, plan->working),
                 typed(tile_at(first, plan->window.width.stride * plan->x.column, step_stride), plan->dtype),
                 windows.end - windows.first, count);
}

static void gather_by_taps(const patch_rows *rows, tn_range windows, int64_t first_step, int64_t steps) {
    const window_plan *plan = rows->plan;
    int64_t across = first_step / plan->group_channels, channel = first_step % plan->group_channels,
            offset = rows->windows.first;
    for (int64_t done = 0, count; done < steps && windows.first < windows.end;
         done += count, across++, channel = 0) {
        count = min(steps - done, plan->group_channels - channel);
        tn_range inside = within(tn_windows_inside(&plan->window.width, across), windows);
        row_view target = {.data = rows->target.data + done * plan->size, .stride = rows->target.stride};
        write_zeros(target, (tn_range){windows.first - offset, inside.first - offset}, count * plan->size);
        copy_steps(rows, inside, across, channel, done, count);
        write_zeros(target, (tn_range){inside.end - offset, windows.end - offset}, count * plan->size);
    }
}

/* Channels-last, the taps of a window that touches no pad follow one another in x. */
static void gather_kernel_row(const patch_rows *rows, int64_t first_step, int64_t steps) {
    const window_plan *plan = rows->plan;
    const tn_window_axis *width = &plan->window.width;
    tn_range whole = {rows->windows.first, rows->windows.first};
    bool is_evenly_spaced = plan->group_channels == 1 || taps_join(plan);
    if (is_evenly_spaced && plan->group_channels < BLOCK_STEPS / 4)
        whole = within(tn_whole_windows(width), rows->windows);
    gather_by_taps(rows, (tn_range){rows->windows.first, whole.first}, first_step, steps);
    copy_steps(rows, whole, first_step / plan->group_channels, first_step % plan->group_channels, 0, steps);
    gather_by_taps(rows, (tn_range){whole.end, rows->windows.end}, first_step, steps);
}

static void gather_run(const tn_call *call, const window_block *run, const product_block *block,
                       row_view target) {
    const window_plan *plan = call->plan;
    int64_t row_steps = plan->window.width.taps * plan->group_channels, down = block->first_step / row_steps,
            first = block->first_step % row_steps;
    patch_rows rows = {.plan = plan, .target = target, .windows = {run->left, run->left + run->columns}};
    for (int64_t left = block->steps, steps; left > 0; left -= steps, down++, first = 0) {
        steps = min(left, row_steps - first);
        int64_t row = tn_tap_position(&plan->window.height, run->top, down);
        if (row < 0 || row >= plan->window.height.length || plan->window.width.length == 0) {
            write_zeros(rows.target, (tn_range){0, run->columns}, steps * plan->size);
        } else {
            rows.x =
                pixel_at(call->inputs[X], plan->x, run->image, block->matrix * plan->group_channels, row, 0);
            gather_kernel_row(&rows, first, steps);
        }
        rows.target.data += steps * plan->size;
    }
}

static row_view feed_patches(const void *state, const product_block *block, char *buffer) {
    const tn_call *call = state;
    const window_plan *plan = call->plan;
    if (!buffer) {
        row_view pixels = {.data = pixel_at(call->inputs[X], plan->x, 0,
                                            block->matrix * plan->group_channels + block->first_step, 0, 0),
                           .stride = x_pixel_stride(plan)};
        return from_row(pixels, block->top);
    }
    row_view patches = {.data = buffer, .stride = packed_row_stride(plan->filters.layout.type, block->steps)};
    for (int64_t done = 0; done < block->rows;) {
        window_block run = window_run_at(plan, block->top + done, block->rows - done);
        gather_run(call, &run, block, from_row(patches, done));
        done += run.columns;
    }
    return patches;
}

static b_view feed_panels(const void *state, const product_block *block, char *buffer) {
    const tn_call *call = state;
    return feed_filters(call->inputs[W], &((const window_plan *)call->plan)->filters, block, buffer);
}

static row_view place_sums(const void *state, const product_block *block) {
    const tn_call *call = state;
    const window_plan *plan = call->plan;
    row_view pixels = {.data = pixel_at(call->outputs[0], plan->y, 0,
                                        block->matrix * plan->group_filters + block->left, 0, 0),
                       .stride = y_pixel_stride(plan)};
    return from_row(pixels, block->top);
}

/* Where the rows of an image join, a run goes on across them. */
static void finish(const void *state, const product_block *block, row_view sums) {
    const tn_call *call = state;
    const window_plan *plan = call->plan;
    int64_t height = plan->window.height.windows, width = plan->window.width.windows;
    bool joins = rows_join(plan->y, height, width) && rows_join(plan->residual, height, width);
    for (int64_t done = 0; done < block->rows;) {
        window_block run = window_run_at(plan, block->top + done, block->rows - done);
        if (joins)
            run.columns = min(block->rows - done, (height - run.top) * width - run.left);
        run.channel = block->matrix * plan->group_filters + block->left;
        run.channels = block->columns;
        store_block(call, &run, from_row(sums, done), false);
        done += run.columns;
    }
}

static void run(const tn_call *call) {
    const window_plan *plan = call->plan;
    product_operands operands = {.state = call,
                                 .feed_a = feed_patches,
                                 .feed_b = feed_panels,
                                 .place_sums = place_sums,
                                 .multiply = plan->is_in_place ? multiply_in_place : NULL,
                                 .finish = plan->kernel_finishes ? NULL : finish};
    product_run(call->host, &plan->product, &operands, call->workspace);
}

static bool takes_each_pixel(const tn_window_axis *axis) {
    return axis->taps == 1 && axis->stride == 1 && axis->pad_before == 0 && axis->windows == axis->length;
}

uint64_t prepare_patches(const tn_call *call, window_plan *plan) {
    const tn_window *window = &plan->window;
    bool is_working = plan->dtype == plan->working;
    bool x_has_rows = is_working && takes_each_pixel(&window->height) && takes_each_pixel(&window->width) &&
                      plan->x.channel == plan->size && x_pixel_stride(plan);
    bool y_has_rows = is_working && plan->y.channel == plan->size && y_pixel_stride(plan);
    plan->is_in_place = reads_patches_in_place(plan);
    plan->kernel_finishes = plan->is_in_place && y_has_rows && has_simple_ending(call);
    product_problem problem = {.type = plan->filters.layout.type,
                               .method = BY_TILES,
                               .matrices = plan->groups,
                               .rows = plan->images * window->height.windows * window->width.windows,
                               .columns = plan->group_filters,
                               .steps = plan->filters.layout.steps,
                               .b_is_constant = plan->filters.is_packed,
                               .buffers_a = !x_has_rows && !plan->is_in_place,
                               .buffers_b = filters_need_buffer(&plan->filters),
                               .buffers_sums = !y_has_rows};
    plan->run = run;
    return (uint64_t)product_prepare(&plan->product, &problem, call->host->threads(call->host));
}
