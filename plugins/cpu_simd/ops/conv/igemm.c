/* The macrokernel of the indirect gemm, for an NHWC x in f32. It multiplies the patches where they lie in x,
 * with no im2col. In place of XNNPACK's indirection buffer, it has an address for each window, and one list
 * of segments that is the same for every window.
 *
 *   list the band's windows
 *   for each K_BLOCK of kc: list its segments
 *     for each mr windows
 *       for each panel of B: the microkernel
 */
#include "../../engine/gemm/indirect.h"
#include "conv.h"

bool igemm_applies(const window_shape *shape) {
    enum { MIN_SEGMENT_K = 4 }; /* A shorter segment does not repay setting up a pointer for each row. */
    const tn_window_axis *height = &shape->window.height;
    const tn_window_axis *width = &shape->window.width;
    if (shape->dtype != TN_F32 || shape->x.channel != shape->size ||
        height->taps * width->taps > MAX_TAPS_IN_SET)
        return false;

    int64_t taps_per_segment = taps_join(shape) ? width->taps : 1;
    return shape->group_channels * taps_per_segment >= MIN_SEGMENT_K;
}

/* ---- Segments ---- */

typedef struct segment_list {
    segment segments[K_BLOCK];
    int64_t count;
} segment_list;

/* A segment is one tap's channels, or with `joins` a row of the kernel. Joined segments suit only windows
 * with no pad to either side. */
static void list_segments(const window_shape *shape, int64_t k0, int64_t kc, bool joins, segment_list *list) {
    const tn_window_axis *height = &shape->window.height;
    const tn_window_axis *width = &shape->window.width;
    const int64_t channels = shape->group_channels;
    int64_t channel = k0 % channels;
    int64_t kh = k0 / channels / width->taps;
    int64_t kw = k0 / channels % width->taps;

    for (list->count = 0; kc > 0; channel = 0) {
        int64_t taps = joins ? width->taps - kw : 1;
        segment part = {.offset = kh * height->dilation * shape->x.row +
                                  kw * width->dilation * shape->x.column + channel * shape->size,
                        .kc = min(kc, taps * channels - channel),
                        .tap = (tap_set)1 << (kh * width->taps + kw)};
        list->segments[list->count++] = part;

        kc -= part.kc;
        kw += taps;
        if (kw == width->taps) {
            kw = 0;
            kh++;
        }
    }
}

/* ---- Windows ---- */

/* Where each window of a band starts, and which of its taps lie in x. */
typedef struct band_windows {
    uintptr_t starts[MC];
    tap_set taps[MC];
    uint64_t at_side; /* A bit for each window that has taps in the pads to its left or right. */
} band_windows;

_Static_assert(MC <= 64, "at_side needs a bit for each window of a band");

static uint64_t low_bits(int64_t count) {
    return count == MAX_TAPS_IN_SET ? UINT64_MAX : ((uint64_t)1 << count) - 1;
}

/* For a row of y, sets bit kh * KW for each kernel row kh that lies in x. That times a KW-bit mask of the
 * kernel columns in x is a window's tap_set, since the product has a copy of the mask at each set bit. */
static tap_set kernel_rows_inside(const tn_window *window, int64_t row) {
    tn_range down = tn_taps_inside(&window->height, row);
    tap_set rows = 0;
    for (int64_t kh = down.first; kh < down.end; kh++)
        rows |= (tap_set)1 << (kh * window->width.taps);
    return rows;
}

static void list_windows(const tn_tensor *x, const window_shape *shape, const gemm_block *band,
                         band_windows *windows) {
    const tn_window_axis *width = &shape->window.width;
    const tn_range unpadded = tn_whole_windows(width);
    const int64_t window_stride = width->stride * shape->x.column;
    windows->at_side = 0;

    for (int64_t i = 0; i < band->mc;) {
        window_block run = pixel_run_at(shape, band->m0 + i, band->mc - i);
        tap_set kernel_rows = kernel_rows_inside(&shape->window, run.top);
        tap_set unpadded_taps = kernel_rows * low_bits(width->taps);

        /* The start of the window in column 0. */
        int64_t offset = run.image * shape->x.batch + band->matrix * shape->group_channels * shape->size +
                         tn_tap_position(&shape->window.height, run.top, 0) * shape->x.row -
                         width->pad_before * shape->x.column;
        uintptr_t start = (uintptr_t)x->data + (uintptr_t)offset;

        for (int64_t column = run.left; column < run.left + run.columns; column++, i++) {
            windows->starts[i] = start + (uintptr_t)(column * window_stride);
            windows->taps[i] = unpadded_taps;
            if (column >= unpadded.first && column < unpadded.end)
                continue;

            tn_range across = tn_taps_inside(width, column);
            windows->taps[i] = kernel_rows * (low_bits(across.end) & ~low_bits(across.first));
            windows->at_side |= (uint64_t)1 << i;
        }
    }
}

/* ---- The loops ---- */

/* One row of tiles. `micro` comes set for the first panel, and its b and bias are put back at the end. */
static void multiply_panels(const macrokernel_args *args, int64_t mr, int64_t prefetch_per_panel,
                            igemm_args *micro) {
    const char *b = micro->b;
    const char *bias = micro->bias;
    const uintptr_t prefetch = micro->prefetch;
    char *c = micro->c.data;

    int64_t bytes_left = args->nc * (int64_t)sizeof(float);
    for (int64_t panel = 0; bytes_left > 0; panel++, bytes_left -= NR_BYTES) {
        int64_t bytes = min(bytes_left, NR_BYTES);
        int64_t last_vector = (bytes - 1) / VECTOR_BYTES;
        micro->last_bytes = bytes - last_vector * VECTOR_BYTES;
        micro->b = b + panel * args->b.panel_stride;
        micro->c.data = c + panel * NR_BYTES;
        micro->bias = bias ? bias + panel * NR_BYTES : NULL;
        micro->prefetch = prefetch + (uintptr_t)(panel * prefetch_per_panel);
        args->kernel->widened->indirect->by_shape[mr - 1][last_vector](micro);
    }

    micro->b = b;
    micro->bias = bias;
}

/* The arguments that all tiles share, for the K_BLOCK that starts `k` into the band's kc. */
static igemm_args shared_args(const tn_call *call, const gemm_block *band, const macrokernel_args *args,
                              int64_t k) {
    const conv_plan *plan = call->plan;
    igemm_args micro = {.b = args->b.data + k * args->b.k_stride,
                        .b_stride = args->b.k_stride,
                        .accumulates = args->accumulates || k > 0,
                        .prefetch_stride = next_b_prefetch_stride(args)};

    bool is_last_k_block = band->k0 + k + K_BLOCK >= plan->filters.format.k;
    if (plan->fuses_epilogue && is_last_k_block) {
        micro.bias = bias_from(call, band->matrix * plan->shape.group_filters + band->n0);
        micro.applies_relu = call->params[TN_CONV_ACTIVATION].i == TN_ACTIVATION_RELU;
    }
    return micro;
}

static void multiply_k_block(const tn_call *call, const gemm_block *band, const macrokernel_args *args,
                             const band_windows *windows, int64_t k) {
    const window_shape *shape = &((const conv_plan *)call->plan)->shape;
    int64_t kc = min(band->kc - k, K_BLOCK);
    segment_list by_tap, joined;
    if (windows->at_side)
        list_segments(shape, band->k0 + k, kc, false, &by_tap);
    list_segments(shape, band->k0 + k, kc, taps_join(shape), &joined);
    igemm_args micro = shared_args(call, band, args, k);

    /* The microkernels prefetch the next block of B. If there is none, they prefetch the next rows of a cold
     * C, if those are dense. */
    bool c_is_dense = args->c.stride == args->nc * shape->size;
    bool prefetches_c = !args->b.next.data && !micro.accumulates && args->c_is_cold && c_is_dense;
    int64_t prefetch_per_panel = prefetches_c ? args->kernel->mr * NR_BYTES : args->b.next.panel_stride;
    if (prefetches_c)
        micro.prefetch_stride = min(divide_up(prefetch_per_panel, kc), CACHE_LINE);
    uintptr_t next_b = (uintptr_t)(args->b.next.data ? args->b.next.data : args->b.data) +
                       (uintptr_t)(k * micro.prefetch_stride);

    for (int64_t row = 0, mr; row < band->mc; row += mr) {
        mr = next_mr(band->mc - row, args->kernel->mr);
        bool has_side_pads = windows->at_side >> row & low_bits(mr);
        const segment_list *list = has_side_pads ? &by_tap : &joined;

        micro.starts = windows->starts + row;
        micro.taps = windows->taps + row;
        micro.segments = list->segments;
        micro.segments_end = list->segments + list->count;
        micro.c = from_row(args->c, row);
        micro.prefetch = prefetches_c ? (uintptr_t)micro.c.data + (uintptr_t)(mr * micro.c.stride) : next_b;
        multiply_panels(args, mr, prefetch_per_panel, &micro);
        next_b += (uintptr_t)(band->kc * micro.prefetch_stride);
    }
}

void igemm_macrokernel(const void *state, const gemm_block *band, const macrokernel_args *args) {
    const tn_call *call = state;
    band_windows windows;
    list_windows(call->inputs[X], &((const conv_plan *)call->plan)->shape, band, &windows);

    for (int64_t k = 0; k < band->kc; k += K_BLOCK)
        multiply_k_block(call, band, args, &windows, k);
}
