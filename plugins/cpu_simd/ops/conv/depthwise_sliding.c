/* Depthwise conv and conv_integer on an NHWC x of f32 or bytes, which is read in place.
 *
 *   for each stretch of a row of y, shared among the threads
 *     for each block of channels
 *       for each tile: the microkernel of sliding.h, into a buffer in L1
 *       the epilogue, from that buffer into y
 *
 * The threads share the rows as a pointwise conv's do, so most pixels are in the cache of the core that made
 * them. */
#include "../../engine/gemm/pack.h"
#include "conv.h"

enum { ACC_BYTES = 12 << 10, MAX_BLOCK_CHANNELS = 384 };

bool sliding_applies(const window_shape *shape) {
    const bool has_kernel = shape->dtype == TN_F32 || tn_dtype_is_integer(shape->dtype);
    return has_kernel && shape->x.channel == tn_dtype_size(shape->dtype) && shape->group_channels == 1 &&
           shape->group_filters == 1 && shape->window.height.taps * shape->window.width.taps <= K_BLOCK;
}

typedef struct sliding_job {
    const tn_call *call;
    b_view weights;
} sliding_job;

/* The lines of the tile whose first window is at that pixel of y. Returns their end. */
static tap_line *list_lines(const conv_plan *plan, int64_t row, int64_t column, int64_t k_stride,
                            tap_line *lines) {
    const window_shape *shape = &plan->shape;
    const tn_window_axis *height = &shape->window.height, *width = &shape->window.width;
    const sliding_kernel *kernel = plan->sliding.kernel;
    const int64_t span = (SLIDING_PIXELS - 1) * kernel->stride + kernel->taps,
                  step = width->stride / kernel->stride;

    const tn_range down = tn_taps_inside(height, row);
    for (int64_t kh = down.first; kh < down.end; kh++)
        for (int64_t kw = 0; kw < width->taps; kw += kernel->taps) {
            const int64_t left = tn_tap_position(width, column, kw);
            *lines++ =
                (tap_line){.x = tn_tap_position(height, row, kh) * shape->x.row + left * shape->x.column,
                           .weights = (kh * width->taps + kw) * k_stride,
                           .inside = (1U << tn_count_below(left, step, span, width->length)) -
                                     (1U << tn_count_below(left, step, span, 0))};
        }
    return lines;
}

static void convolve_run(const sliding_job *job, const window_block *run, const filter_terms *terms,
                         char *buffer) {
    const tn_call *call = job->call;
    const conv_plan *plan = call->plan;
    const window_shape *shape = &plan->shape;
    const sliding_kernel *kernel = plan->sliding.kernel;
    const row_view acc = {.data = buffer,
                          .stride = round_up(run->channels, LANES32) * (int64_t)sizeof(float)};

    tap_line lines[K_BLOCK];
    sliding_args args = {.x = (uintptr_t)pixel_at(call->inputs[X], shape->x, run->image, run->channel, 0, 0),
                         .pixel_stride = shape->window.width.stride / kernel->stride * shape->x.column,
                         .lines = lines,
                         .weights = job->weights,
                         .channels = run->channels};
    args.weights.data += run->channel / LANES32 / NR_VECTORS * args.weights.panel_stride;
    if (terms) {
        args.reader = byte_reader_of(shape->dtype, zero_point_in(call->inputs[X_ZERO_POINT]));
        args.w_zeros = terms->w_zeros + run->channel;
    }

    for (int64_t done = 0; done < run->columns; done += SLIDING_PIXELS) {
        args.lines_end = list_lines(plan, run->top, run->left + done, args.weights.k_stride, lines);
        args.acc = from_row(acc, done);
        (terms ? kernel->on_bytes : kernel->on_f32)(&args);
    }

    if (terms)
        store_sums(call, terms, run, acc);
    else
        store_pixels(call, run, acc);
}

static void run_task(void *argument, int64_t task, int32_t worker) {
    const sliding_job *job = argument;
    const conv_plan *conv = job->call->plan;
    const sliding_plan *plan = &conv->sliding;
    const tn_window *window = &conv->shape.window;
    char *memory = memory_of_task(&plan->memory, job->call->workspace, task, worker);

    const bool has_bytes = tn_dtype_is_integer(conv->shape.dtype);
    const filter_terms terms =
        has_bytes ? read_filter_terms(job->call, memory + plan->terms_offset) : (filter_terms){0};

    for (piece_range pieces = pieces_of_task(plan->tasks, task); pieces.first < pieces.end; pieces.first++) {
        const int64_t row = pieces.first / plan->stretches;
        window_block run = {.image = row / window->height.windows,
                            .top = row % window->height.windows,
                            .rows = 1,
                            .left = pieces.first % plan->stretches * plan->stretch_pixels};
        run.columns = min(plan->stretch_pixels, window->width.windows - run.left);
        for (; run.channel < conv->shape.groups; run.channel += run.channels) {
            run.channels = min(plan->block_channels, conv->shape.groups - run.channel);
            convolve_run(job, &run, has_bytes ? &terms : NULL, memory);
        }
    }
}

static void run(const tn_call *call) {
    const conv_plan *plan = call->plan;
    char *buffer =
        filters_need_buffer(&plan->filters) ? (char *)call->workspace + plan->weights_offset : NULL;
    const gemm_block all = {.nc = plan->shape.groups, .kc = plan->filters.format.k};

    sliding_job job = {.call = call, .weights = pack_filters(call->inputs[W], &plan->filters, &all, buffer)};
    run_tasks(call->host, plan->sliding.tasks.count, run_task, &job);
}

uint64_t prepare_depthwise_sliding(const tn_call *call, conv_plan *conv) {
    enum { STORE_TAPS = 8 }; /* The fixed cost of a vector of y, in taps. */
    const window_shape *shape = &conv->shape;
    const tn_window_axis *width = &shape->window.width;
    const gemm_kernel *f32 = gemm_kernel_for(TN_F32);
    sliding_plan *plan = &conv->sliding;
    *plan = (sliding_plan){.kernel = sliding_kernel_for(width->taps, width->stride, width->dilation),
                           .block_channels = even_piece(shape->groups, MAX_BLOCK_CHANNELS, f32->nr)};

    const int64_t pixel_bytes = round_up(plan->block_channels, LANES32) * (int64_t)sizeof(float);
    plan->stretch_pixels = max(ACC_BYTES / pixel_bytes / SLIDING_PIXELS, 1) * SLIDING_PIXELS;
    plan->stretches = divide_up(width->windows, plan->stretch_pixels);

    const double vectors = (double)tn_tensor_count(call->outputs[0]) / LANES32;
    const double work = vectors * (double)(window_depth(shape) + STORE_TAPS) / MIN_TASK_WORK;
    const int64_t threads = call->host->threads(call->host);
    plan->tasks = split_for_threads(threads, shape->images * shape->window.height.windows * plan->stretches,
                                    fmin(work, (double)threads));

    reserve(&plan->memory, (plan->stretch_pixels + SPARE_ROWS) * pixel_bytes);
    if (tn_dtype_is_integer(shape->dtype))
        plan->terms_offset = reserve(&plan->memory, filter_terms_bytes(shape->groups));
    conv->weights_offset = (int64_t)share_memory(&plan->memory, plan->tasks.count, threads);
    conv->run = run;

    const int64_t weights_bytes =
        filters_need_buffer(&conv->filters) ? packed_b_size(f32, conv->filters.format.k, shape->groups) : 0;
    return (uint64_t)(conv->weights_offset + weights_bytes);
}
