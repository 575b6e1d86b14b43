/* Multiplying the patches of a channels-last f32 x where they lie. A patch is a list of segments, which is
 * the same for every window. */
#include "igemm_microkernel.h"
#include "conv.h"

typedef struct segment_list {
    segment segments[BLOCK_STEPS];
    int64_t count;
} segment_list;

bool reads_patches_in_place(const window_plan *plan) {
    enum { MIN_SEGMENT_STEPS = 8 };
    const tn_window_axis *height = &plan->window.height, *width = &plan->window.width;
    if (plan->dtype != TN_F32 || plan->x.channel != plan->size ||
        height->taps * width->taps > MAX_TAPS_IN_SET)
        return false;
    return plan->group_channels * (taps_join(plan) ? width->taps : 1) >= MIN_SEGMENT_STEPS;
}

/* With `joins`, a segment goes on along a row of the kernel. That suits only windows with no pad to a side.
 */
static void list_segments(const window_plan *plan, int64_t first_step, int64_t steps, bool joins,
                          segment_list *list) {
    const tn_window_axis *height = &plan->window.height, *width = &plan->window.width;
    int64_t channels = plan->group_channels, channel = first_step % channels;
    int64_t down = first_step / channels / width->taps, across = first_step / channels % width->taps;
    for (list->count = 0; steps > 0; channel = 0) {
        int64_t taps = joins ? width->taps - across : 1;
        segment part = {.offset = down * height->dilation * plan->x.row +
                                  across * width->dilation * plan->x.column + channel * plan->size,
                        .steps = min(steps, taps * channels - channel),
                        .tap = (tap_set)1 << (down * width->taps + across)};
        list->segments[list->count++] = part;
        steps -= part.steps;
        across += taps;
        if (across == width->taps) {
            across = 0;
            down++;
        }
    }
}

static uint64_t low_bits(int64_t count) {
    return count == 64 ? UINT64_MAX : ((uint64_t)1 << count) - 1;
}

/* The first tap of each row of the kernel that lies in x, for a row of windows. */
static tap_set rows_inside(const tn_window *window, int64_t row) {
    tn_range down = tn_taps_inside(&window->height, row);
    tap_set starts = 0;
    for (int64_t i = down.first; i < down.end; i++)
        starts |= (tap_set)1 << (i * window->width.taps);
    return starts;
}

/* Where each window of a band starts, and which of its taps lie in x. */
typedef struct band_windows {
    uintptr_t starts[BAND_ROWS];
    tap_set taps[BAND_ROWS];
    uint64_t at_side; /* A bit for each window that has taps in the pads to its left or right. */
} band_windows;

static void list_windows(const tn_call *call, const product_block *band, band_windows *windows) {
    const window_plan *plan = call->plan;
    const tn_window_axis *height = &plan->window.height, *width = &plan->window.width;
    const tn_range whole = tn_whole_windows(width);
    const int64_t window_stride = width->stride * plan->x.column;
    windows->at_side = 0;
    for (int64_t i = 0; i < band->rows;) {
        window_block run = window_run_at(plan, band->top + i, band->rows - i);
        tap_set row_starts = rows_inside(&plan->window, run.top),
                whole_taps = row_starts * low_bits(width->taps);
        int64_t offset = run.image * plan->x.batch + band->matrix * plan->group_channels * plan->size +
                         tn_tap_position(height, run.top, 0) * plan->x.row -
                         width->pad_before * plan->x.column;
        uintptr_t start = (uintptr_t)call->inputs[X]->data + (uintptr_t)offset;
        for (int64_t column = run.left; column < run.left + run.columns; column++, i++) {
            windows->starts[i] = start + (uintptr_t)(column * window_stride);
            windows->taps[i] = whole_taps;
            if (column >= whole.first && column < whole.end)
                continue;
            tn_range across = tn_taps_inside(width, column);
            windows->taps[i] = row_starts * (low_bits(across.end) & ~low_bits(across.first));
            windows->at_side |= (uint64_t)1 << i;
        }
    }
}

/* One row of tiles, for one block of steps. `work` is set for the first panel. */
static void multiply_panels(const block_product *product, int64_t rows, int64_t ahead_per_panel,
                            pixel_tile *work) {
    const char *b = work->b, *bias = work->bias;
    const uintptr_t ahead = work->ahead;
    char *sums = work->sums.data;
    for (int64_t panel = 0, left = product->columns * (int64_t)sizeof(float); left > 0;
         panel++, left -= PANEL_BYTES) {
        int64_t bytes = min(left, PANEL_BYTES), last_vector = (bytes - 1) / VECTOR_BYTES;
        work->last_bytes = bytes - last_vector * VECTOR_BYTES;
        work->b = b + panel * product->b.panel_stride;
        work->sums.data = sums + panel * PANEL_BYTES;
        work->bias = bias ? bias + panel * PANEL_BYTES : NULL;
        work->ahead = ahead + (uintptr_t)(panel * ahead_per_panel);
        pixel_kernels[rows - 1][last_vector](work);
    }
    work->b = b;
    work->bias = bias;
}

/* The work of a band's first tile, for the block of steps from `first` on. */
static pixel_tile first_tile_work(const tn_call *call, const product_block *band,
                                  const block_product *product, int64_t first) {
    const window_plan *plan = call->plan;
    pixel_tile work = {.b = product->b.data + first * product->b.step_stride,
                       .b_stride = product->b.step_stride,
                       .adds = product->continues || first > 0,
                       .ahead_stride = next_b_stride(product)};
    if (!plan->kernel_finishes || band->first_step + first + BLOCK_STEPS < plan->filters.layout.steps)
        return work;
    work.bias = bias_from(call, band->matrix * plan->group_filters + band->left);
    work.applies_relu = call->params[TN_CONV_ACTIVATION].i == TN_ACTIVATION_RELU;
    return work;
}

static void multiply_steps(const tn_call *call, const product_block *band, const block_product *product,
                           const band_windows *windows, int64_t first) {
    const window_plan *plan = call->plan;
    int64_t steps = min(band->steps - first, BLOCK_STEPS);
    segment_list by_tap, joined;
    if (windows->at_side)
        list_segments(plan, band->first_step + first, steps, false, &by_tap);
    list_segments(plan, band->first_step + first, steps, taps_join(plan), &joined);
    pixel_tile work = first_tile_work(call, band, product, first);

    /* With no b to fetch, the steps fetch the next tile's sums, if those lie in one piece. */
    bool sums_are_dense = product->sums.stride == product->columns * plan->size;
    bool fetches_sums = !product->b.next && !work.adds && product->sums_are_far && sums_are_dense;
    int64_t ahead_per_panel = fetches_sums ? (int64_t)TILE_ROWS * PANEL_BYTES : product->b.panel_stride;
    if (fetches_sums)
        work.ahead_stride = min(divide_up(ahead_per_panel, steps), 64);
    uintptr_t next_b = (uintptr_t)(product->b.next ? product->b.next : product->b.data) +
                       (uintptr_t)(first * work.ahead_stride);

    for (int64_t top = 0, rows; top < band->rows; top += rows) {
        rows = tile_height(band->rows - top);
        const segment_list *list = windows->at_side >> top & low_bits(rows) ? &by_tap : &joined;
        work.starts = windows->starts + top;
        work.taps = windows->taps + top;
        work.segments = list->segments;
        work.segments_end = list->segments + list->count;
        work.sums = from_row(product->sums, top);
        work.ahead = fetches_sums ? (uintptr_t)work.sums.data + (uintptr_t)(rows * work.sums.stride) : next_b;
        multiply_panels(product, rows, ahead_per_panel, &work);
        next_b += (uintptr_t)(band->steps * work.ahead_stride);
    }
}

void multiply_in_place(const void *state, const product_block *band, const block_product *product) {
    band_windows windows;
    list_windows(state, band, &windows);
    for (int64_t first = 0; first < band->steps; first += BLOCK_STEPS)
        multiply_steps(state, band, product, &windows, first);
}
