/* conv as a gemm for each image and group, for a y whose planes are contiguous:
 *
 *   C[filter][pixel] = the sum over k of A[filter][k] B[k][pixel],   with k = (kh, kw, c)
 *
 * A is the filters, and B is the im2col matrix, which is built one block of panels at a time. The pixels are
 * the columns, so neither x nor y is transposed. */
#include "../../engine/gemm/pack.h"
#include "conv.h"

/* The part of a block's k that belongs to one tap: `count` channels from `channel` on. */
typedef struct tap_range {
    int64_t kh, kw, channel, count;
    int64_t k; /* Where the range starts within the block. */
} tap_range;

static tap_range first_tap(const window_shape *shape, const gemm_block *block) {
    int64_t number = block->k0 / shape->group_channels;
    int64_t channel = block->k0 % shape->group_channels;
    return (tap_range){.kh = number / shape->window.width.taps,
                       .kw = number % shape->window.width.taps,
                       .channel = channel,
                       .count = min(block->kc, shape->group_channels - channel)};
}

/* After the block's last tap, the count is 0. */
static void next_tap(const window_shape *shape, const gemm_block *block, tap_range *part) {
    part->k += part->count;
    part->count = min(block->kc - part->k, shape->group_channels);
    part->channel = 0;

    if (++part->kw < shape->window.width.taps)
        return;
    part->kw = 0;
    part->kh++;
}

static int64_t first_filter(const window_shape *shape, const gemm_block *block) {
    return block->matrix % shape->groups * shape->group_filters + block->m0;
}

/* ---- A: the filters ---- */

static row_view pack_a(const void *state, const gemm_block *band, char *buffer) {
    const tn_call *call = state;
    const conv_plan *plan = call->plan;
    const window_shape *shape = &plan->shape;
    const tn_tensor *w = call->inputs[W];
    tn_image_strides strides = tn_image_strides_of(w, w->rank);
    row_view a = {.data = buffer, .stride = packed_a_stride(plan->gemm.problem.kernel, band->kc)};
    int64_t filter = first_filter(shape, band);

    for (tap_range part = first_tap(shape, band); part.count > 0; next_tap(shape, band, &part)) {
        tile weights = tile_at(pixel_at(w, strides, filter, part.channel, part.kh, part.kw), strides.batch,
                               strides.channel);
        tile target = tile_at(buffer + part.k * shape->size, a.stride, shape->size);
        tile_convert(typed(target, shape->working), typed(weights, w->dtype), band->mc, part.count);
    }
    return a;
}

/* ---- B: im2col ---- */

/* One tap of a run of pixels, into a panel that is already zero where the tap lies in the pads. */
static void copy_tap(const tn_tensor *x, const window_shape *shape, const window_block *run,
                     const tap_range *part, row_view panel) {
    const tn_window_axis *width = &shape->window.width;
    int64_t row = tn_tap_position(&shape->window.height, run->top, part->kh);
    int64_t left = tn_tap_position(width, run->left, part->kw);

    /* The run's pixels for which the tap lies in x. */
    int64_t first = tn_count_below(left, width->stride, run->columns, 0);
    int64_t end = tn_count_below(left, width->stride, run->columns, width->length);
    if (row < 0 || row >= shape->window.height.length || first == end)
        return;

    char *pixels =
        pixel_at(x, shape->x, run->image, run->channel + part->channel, row, left + first * width->stride);
    tile source = tile_at(pixels, shape->x.channel, width->stride * shape->x.column);
    tile target = tile_at(from_row(panel, part->k).data + first * shape->size, panel.stride, shape->size);
    tile_convert(typed(target, shape->working), typed(source, shape->dtype), part->count, end - first);
}

static bool touches_pads(const tn_window_axis *axis, int64_t first, int64_t windows) {
    int64_t start = tn_tap_position(axis, first, 0);
    return start < 0 || start + tn_window_span(axis, windows) > axis->length;
}

/* One panel: `pixels` pixels of the image, from `first_pixel` on. */
static void im2col_panel(const tn_tensor *x, const window_shape *shape, const gemm_block *block,
                         int64_t first_pixel, int64_t pixels, row_view panel) {
    window_block run = pixel_run_at(shape, first_pixel, pixels);
    run.image = block->matrix / shape->groups;
    run.channel = block->matrix % shape->groups * shape->group_channels;

    bool copies_fill_panel = run.columns * shape->size == panel.stride &&
                             !touches_pads(&shape->window.height, run.top, 1) &&
                             !touches_pads(&shape->window.width, run.left, run.columns);
    if (!copies_fill_panel)
        memset(panel.data, 0, (size_t)(block->kc * panel.stride));

    /* A run for each row of y that the panel crosses. */
    const tap_range first = first_tap(shape, block);
    while (run.columns > 0) {
        for (tap_range part = first; part.count > 0; next_tap(shape, block, &part))
            copy_tap(x, shape, &run, &part, panel);

        panel.data += run.columns * shape->size;
        pixels -= run.columns;
        run.top++;
        run.left = 0;
        run.columns = min(pixels, shape->window.width.windows);
    }
}

static b_view pack_b(const void *state, const gemm_block *block, char *buffer) {
    enum { FEW_CHANNELS = 16 };
    const tn_call *call = state;
    const conv_plan *plan = call->plan;
    const int64_t nr = plan->gemm.problem.kernel->nr;

    /* With few channels, a copy of one tap into one panel is too short to repay its setup. So B is a single
     * wide panel, which is to say row-major. */
    if (plan->shape.group_channels < FEW_CHANNELS) {
        row_view rows = {.data = buffer, .stride = round_up(block->nc, nr) * plan->shape.size};
        im2col_panel(call->inputs[X], &plan->shape, block, block->n0, block->nc, rows);
        return (b_view){.data = buffer, .k_stride = rows.stride, .panel_stride = NR_BYTES};
    }

    b_view b = packed_b_view(plan->gemm.problem.kernel, block->kc, block->nc, buffer);
    for (int64_t done = 0; done < block->nc; done += nr, buffer += b.panel_stride)
        im2col_panel(call->inputs[X], &plan->shape, block, block->n0 + done, min(block->nc - done, nr),
                     (row_view){.data = buffer, .stride = b.k_stride});
    return b;
}

/* ---- C ---- */

/* The rows of y join, so each plane counts as a single row. */
static window_block part_of_y(const window_shape *shape, const gemm_block *block) {
    return (window_block){.image = block->matrix / shape->groups,
                          .channel = first_filter(shape, block),
                          .channels = block->mc,
                          .rows = 1,
                          .left = block->n0,
                          .columns = block->nc};
}

static row_view place_c(const void *state, const gemm_block *block) {
    const tn_call *call = state;
    const window_shape *shape = &((const conv_plan *)call->plan)->shape;
    window_block part = part_of_y(shape, block);
    return (row_view){.data = nchw_tile(call->outputs[0], shape->y, &part).data, .stride = shape->y.channel};
}

static void run_epilogue(const void *state, const gemm_block *band, row_view c) {
    const tn_call *call = state;
    window_block part = part_of_y(&((const conv_plan *)call->plan)->shape, band);
    store_channels(call, &part, c);
}

static void run(const tn_call *call) {
    const conv_plan *plan = call->plan;
    gemm_callbacks callbacks = {
        .state = call, .pack_a = pack_a, .pack_b = pack_b, .place_c = place_c, .epilogue = run_epilogue};
    gemm_run(call->host, &plan->gemm, &callbacks, call->workspace);
}

uint64_t prepare_gemm_nchw(const tn_call *call, conv_plan *plan) {
    const window_shape *shape = &plan->shape;
    gemm_problem problem = {.kernel = gemm_kernel_for(shape->working),
                            .method = GEMM_TILED,
                            .matrices = shape->images * shape->groups,
                            .m = shape->group_filters,
                            .n = shape->window.height.windows * shape->window.width.windows,
                            .k = window_depth(shape),
                            .buffers_a = true,
                            .buffers_b = true,
                            .buffers_c = shape->dtype != shape->working};

    plan->run = run;
    return (uint64_t)gemm_prepare(&plan->gemm, &problem, call->host->threads(call->host));
}
