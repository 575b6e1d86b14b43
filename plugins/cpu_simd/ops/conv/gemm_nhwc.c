/* conv as a gemm for each group, over the pixels of all images:
 *
 *   C[pixel][filter] = the sum over k of A[pixel][k] B[k][filter],   with k = (kh, kw, c)
 *
 * A is the im2col matrix, whose row for a pixel is the patch of x under that pixel's window. If the conv is
 * pointwise, x is A already. Most other f32 convs go through igemm.c, which reads the patches in x. For the
 * rest, A is built one band at a time. This path takes any strides, and is fastest on NHWC. */
#include "../../engine/gemm/pack.h"
#include "conv.h"

/* The bytes from one pixel to the next, if that is the same through all rows and images. Else 0. */
static int64_t even_stride(tn_image_strides strides, int64_t images, int64_t rows, int64_t columns) {
    int64_t stride = strides.column;
    if (columns == 1)
        stride = rows == 1 ? strides.batch : strides.row;

    bool is_even = (rows == 1 || strides.row == columns * stride) &&
                   (images == 1 || strides.batch == rows * columns * stride);
    return is_even ? stride : 0;
}

static int64_t y_pixel_stride(const window_shape *shape) {
    return even_stride(shape->y, shape->images, shape->window.height.windows, shape->window.width.windows);
}

static int64_t x_pixel_stride(const window_shape *shape) {
    return even_stride(shape->x, shape->images, shape->window.height.length, shape->window.width.length);
}

/* ---- A: im2col ---- */

/* One row of the kernel, for a run of windows. Within it, k = (kw, c). */
typedef struct kernel_row {
    const window_shape *shape;
    const char *x;    /* Column 0 of the row of x that it reads. */
    row_view target;  /* Its part of A, from the first of the windows. */
    tn_range windows; /* Columns of y. */
} kernel_row;

static void write_zeros(row_view target, tn_range rows, int64_t bytes) {
    for (int64_t row = rows.first; row < rows.end; row++)
        memset(from_row(target, row).data, 0, (size_t)bytes);
}

/* The intersection. If that is empty, it still lies within the limits. */
static tn_range within(tn_range range, tn_range limits) {
    int64_t first = min(max(range.first, limits.first), limits.end);
    return (tn_range){.first = first, .end = max(min(range.end, limits.end), first)};
}

/* For each of the windows, copies `count` elements to the target's column `done`. They are evenly spaced in
 * x, from the tap kw and that channel on. */
static void copy_elements(const kernel_row *row, tn_range windows, int64_t kw, int64_t channel, int64_t done,
                          int64_t count) {
    const window_shape *shape = row->shape;
    const tn_window_axis *width = &shape->window.width;
    if (windows.first == windows.end)
        return;

    const char *first =
        row->x + tn_tap_position(width, windows.first, kw) * shape->x.column + channel * shape->x.channel;
    int64_t k_stride = shape->group_channels > 1 ? shape->x.channel : width->dilation * shape->x.column;
    tile source = tile_at(first, width->stride * shape->x.column, k_stride);

    row_view target = from_row(row->target, windows.first - row->windows.first);
    target.data += done * shape->size;
    tile_convert(typed_rows(target, shape->working), typed(source, shape->dtype), windows.end - windows.first,
                 count);
}

/* One copy for each tap, with zeros for the windows in which that tap lies in the pads. */
static void im2col_by_taps(const kernel_row *row, tn_range windows, int64_t k0, int64_t kc) {
    const window_shape *shape = row->shape;
    const int64_t origin = row->windows.first;
    int64_t kw = k0 / shape->group_channels;
    int64_t channel = k0 % shape->group_channels;

    for (int64_t done = 0, count; done < kc && windows.first < windows.end;
         done += count, kw++, channel = 0) {
        count = min(kc - done, shape->group_channels - channel);
        tn_range inside = within(tn_windows_inside(&shape->window.width, kw), windows);
        row_view target = {.data = row->target.data + done * shape->size, .stride = row->target.stride};

        write_zeros(target, (tn_range){windows.first - origin, inside.first - origin}, count * shape->size);
        copy_elements(row, inside, kw, channel, done, count);
        write_zeros(target, (tn_range){inside.end - origin, windows.end - origin}, count * shape->size);
    }
}

static void im2col_kernel_row(const kernel_row *row, int64_t k0, int64_t kc) {
    enum { MANY_CHANNELS = 64 }; /* From here on, a copy of one tap is long enough. */
    const window_shape *shape = row->shape;

    /* Where all of k is evenly spaced in x, the windows that touch no pad take a single copy. */
    tn_range unpadded = {row->windows.first, row->windows.first};
    bool is_evenly_spaced = shape->group_channels == 1 || taps_join(shape);
    if (is_evenly_spaced && shape->group_channels < MANY_CHANNELS)
        unpadded = within(tn_whole_windows(&shape->window.width), row->windows);

    im2col_by_taps(row, (tn_range){row->windows.first, unpadded.first}, k0, kc);
    copy_elements(row, unpadded, k0 / shape->group_channels, k0 % shape->group_channels, 0, kc);
    im2col_by_taps(row, (tn_range){unpadded.end, row->windows.end}, k0, kc);
}

/* The band's k for a run of pixels, one row of the kernel at a time. */
static void im2col_run(const tn_tensor *x, const window_shape *shape, const window_block *run,
                       const gemm_block *band, row_view target) {
    int64_t k_per_row = shape->window.width.taps * shape->group_channels;
    int64_t kh = band->k0 / k_per_row;
    int64_t k0 = band->k0 % k_per_row;
    kernel_row row = {.shape = shape, .target = target, .windows = {run->left, run->left + run->columns}};

    for (int64_t k_left = band->kc, kc; k_left > 0; k_left -= kc, kh++, k0 = 0) {
        kc = min(k_left, k_per_row - k0);
        int64_t ih = tn_tap_position(&shape->window.height, run->top, kh);

        if (ih < 0 || ih >= shape->window.height.length || shape->window.width.length == 0) {
            write_zeros(row.target, (tn_range){0, run->columns}, kc * shape->size);
        } else {
            row.x = pixel_at(x, shape->x, run->image, band->matrix * shape->group_channels, ih, 0);
            im2col_kernel_row(&row, k0, kc);
        }
        row.target.data += kc * shape->size;
    }
}

static row_view pack_a(const void *state, const gemm_block *band, char *buffer) {
    const tn_call *call = state;
    const conv_plan *plan = call->plan;
    const window_shape *shape = &plan->shape;
    const tn_tensor *x = call->inputs[X];

    /* A pointwise conv. */
    if (!buffer) {
        int64_t channel = band->matrix * shape->group_channels + band->k0;
        row_view pixels = {.data = pixel_at(x, shape->x, 0, channel, 0, 0), .stride = x_pixel_stride(shape)};
        return from_row(pixels, band->m0);
    }

    row_view a = {.data = buffer, .stride = packed_a_stride(plan->filters.format.kernel, band->kc)};
    for (int64_t done = 0; done < band->mc;) {
        window_block run = pixel_run_at(shape, band->m0 + done, band->mc - done);
        im2col_run(x, shape, &run, band, from_row(a, done));
        done += run.columns;
    }
    return a;
}

/* ---- B and C ---- */

static b_view pack_b(const void *state, const gemm_block *block, char *buffer) {
    const tn_call *call = state;
    return pack_filters(call->inputs[W], &((const conv_plan *)call->plan)->filters, block, buffer);
}

static row_view place_c(const void *state, const gemm_block *block) {
    const tn_call *call = state;
    const window_shape *shape = &((const conv_plan *)call->plan)->shape;
    int64_t filter = block->matrix * shape->group_filters + block->n0;

    row_view pixels = {.data = pixel_at(call->outputs[0], shape->y, 0, filter, 0, 0),
                       .stride = y_pixel_stride(shape)};
    return from_row(pixels, block->m0);
}

static void run_epilogue(const void *state, const gemm_block *band, row_view c) {
    const tn_call *call = state;
    const conv_plan *plan = call->plan;
    const window_shape *shape = &plan->shape;
    int64_t height = shape->window.height.windows;
    int64_t width = shape->window.width.windows;
    bool joins = output_rows_join(plan, height, width);

    for (int64_t done = 0; done < band->mc;) {
        /* Where the rows of y join, a run goes on to the end of its image. */
        window_block run = pixel_run_at(shape, band->m0 + done, band->mc - done);
        if (joins)
            run.columns = min(band->mc - done, (height - run.top) * width - run.left);

        run.channel = band->matrix * shape->group_filters + band->n0;
        run.channels = band->nc;
        store_pixels(call, &run, from_row(c, done));
        done += run.columns;
    }
}

static gemm_callbacks callbacks_of(const tn_call *call) {
    const conv_plan *plan = call->plan;
    return (gemm_callbacks){.state = call,
                            .pack_a = pack_a,
                            .pack_b = pack_b,
                            .place_c = place_c,
                            .macrokernel = plan->uses_igemm ? igemm_macrokernel : NULL,
                            .epilogue = plan->fuses_epilogue ? NULL : run_epilogue};
}

static bool is_pointwise(const tn_window_axis *axis) {
    return axis->taps == 1 && axis->stride == 1 && axis->pad_before == 0 && axis->windows == axis->length;
}

static gemm_problem problem_of(const conv_plan *plan) {
    const window_shape *shape = &plan->shape;
    const tn_window *window = &shape->window;

    bool is_working = shape->dtype == shape->working;
    bool x_is_a = is_working && is_pointwise(&window->height) && is_pointwise(&window->width) &&
                  shape->x.channel == shape->size && x_pixel_stride(shape);
    bool y_is_c = is_working && shape->y.channel == shape->size && y_pixel_stride(shape);
    return (gemm_problem){.kernel = plan->filters.format.kernel,
                          .method = GEMM_TILED,
                          .matrices = shape->groups,
                          .m = shape->images * window->height.windows * window->width.windows,
                          .n = shape->group_filters,
                          .k = plan->filters.format.k,
                          .b_is_prepacked = plan->filters.is_prepacked,
                          .buffers_a = !x_is_a && !plan->uses_igemm,
                          .buffers_b = filters_need_buffer(&plan->filters),
                          .buffers_c = !y_is_c};
}

/* ---- In floats ---- */

static void run(const tn_call *call) {
    const conv_plan *plan = call->plan;
    gemm_callbacks callbacks = callbacks_of(call);
    gemm_run(call->host, &plan->gemm, &callbacks, call->workspace);
}

uint64_t prepare_gemm_nhwc(const tn_call *call, conv_plan *plan) {
    bool x_is_a = !problem_of(plan).buffers_a;
    plan->uses_igemm = !x_is_a && igemm_applies(&plan->shape);
    gemm_problem problem = problem_of(plan);
    plan->fuses_epilogue = plan->uses_igemm && !problem.buffers_c && epilogue_can_fuse(call);
    plan->run = run;
    return (uint64_t)gemm_prepare(&plan->gemm, &problem, call->host->threads(call->host));
}

/* ---- In fixed point ---- */

static void run_fixed(const tn_call *call) {
    const conv_plan *plan = call->plan;
    gemm_callbacks callbacks = callbacks_of(call);
    fixed_run(call->host, &plan->fixed, &callbacks, call->inputs[W]->data, call->workspace);
}

static tn_status pack_fixed(const tn_call *call, UNUSED const tn_form *form, void *memory) {
    const conv_plan *plan = call->plan;
    gemm_callbacks callbacks = callbacks_of(call);
    fixed_pack_b(call->host, &plan->fixed, &callbacks, memory);
    return TN_OK;
}

tn_status prepare_fixed_nhwc(const tn_call *call, tn_prepared *prepared, conv_plan *plan,
                             const gemm_kernel *kernel) {
    plan->filters.format = filters_format(call->inputs[W], plan->shape.groups);
    gemm_problem problem = problem_of(plan);
    problem.b_is_prepacked = tn_input_is_constant(prepared, W);
    plan->run = run_fixed;
    prepared->workspace_size =
        (uint64_t)fixed_prepare(&plan->fixed, &problem, kernel, call->host->threads(call->host));

    char name[64];
    snprintf(name, sizeof name, "%lld groups of filters in fixed point", (long long)plan->shape.groups);
    return fixed_declare(call, prepared, &plan->fixed,
                         (tn_form){.input = W, .name = name, .pack = pack_fixed});
}
