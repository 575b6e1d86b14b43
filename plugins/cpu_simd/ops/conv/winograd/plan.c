/* Whether to use Winograd, with which tile, and how to share the work. The first two follow from one image's
 * shape, and never from the batch, the threads or the ISA. The last changes no bits. */
#include "../conv.h"

/* The costs are in multiply-adds, for each pair of a channel and a filter. */
enum {
    /* Reading a weight from memory costs as much as using it for so many further pixels or tiles. */
    READ_WEIGHT_USES = 8,

    /* Transforming a weight that is no constant costs so many more. */
    TRANSFORM_WEIGHT_USES = 16,

    /* Transforming a tile costs as much as so many further filters, and likewise channels. */
    TRANSFORM_LINES = 12,
    TRANSPOSING_TRANSFORM_LINES = 48,

    /* U of filters that are no constant takes 144 bytes of the workspace for each pair. */
    MAX_PAIRS_IN_WORKSPACE = 128 * 128,
};

static double cost_of_tiles(const window_shape *shape, int64_t m, bool is_constant) {
    int64_t tiles = divide_up(shape->window.height.windows, m) * divide_up(shape->window.width.windows, m);
    double lines =
        shape->x.channel == tn_dtype_size(shape->dtype) ? TRANSFORM_LINES : TRANSPOSING_TRANSFORM_LINES;
    double tile_uses = 1 + lines / (double)shape->group_channels + lines / (double)shape->group_filters;
    double weight_uses = READ_WEIGHT_USES + (is_constant ? 0 : TRANSFORM_WEIGHT_USES);
    return (double)point_count(m) * ((double)tiles * tile_uses + weight_uses);
}

int64_t choose_winograd_tile(const window_shape *shape, bool is_constant) {
    const tn_window *window = &shape->window;
    if (shape->working != TN_F32 || !suits_winograd(&window->height) || !suits_winograd(&window->width))
        return 0;
    if (shape->group_channels < CHANNEL_UNIT || shape->group_filters < CHANNEL_UNIT)
        return 0;
    if (!is_constant && shape->group_channels * y_channels(shape) > MAX_PAIRS_IN_WORKSPACE)
        return 0;

    /* The direct sum has the tighter bound and the smaller weights, so a close call goes to it. */
    double pixels = (double)window->height.windows * (double)window->width.windows;
    double direct = 0.85 * TAPS * TAPS * (pixels + READ_WEIGHT_USES);
    double small = cost_of_tiles(shape, 2, is_constant);
    double large = cost_of_tiles(shape, MAX_TILE, is_constant);
    if (fmin(small, large) >= direct)
        return 0;
    return large < small ? MAX_TILE : 2;
}

/* Each block of tiles reads all of U. So the further U is from the core, the more tiles a block takes. */
static void divide_work(winograd_plan *plan, int64_t threads) {
    enum { U_IN_L2 = 640 << 10, U_IN_L3 = 4 << 20, MAX_V_BYTES = 5 << 19 };
    const weights_format *u = &plan->form.transformed;
    int64_t max_tiles = MAX_BLOCK_TILES;
    const int64_t bytes = u_bytes(&plan->form);
    if (bytes <= U_IN_L3)
        max_tiles = bytes <= U_IN_L2 ? 2 * DENSE_MR : 5 * DENSE_MR;
    max_tiles = min(max_tiles, max(MAX_V_BYTES / plan->v_tile_stride, DENSE_MR));
    plan->tile_blocks = divide_up(plan->tiles, max_tiles);

    /* Threads that share a block of tiles each transform it, but read only their part of U. */
    if (bytes <= U_IN_L3 || plan->tile_blocks >= threads)
        plan->tile_blocks =
            max(plan->tile_blocks, min(round_up(plan->tile_blocks, threads), plan->tiles / DENSE_MR));
    plan->filter_ranges = min(divide_up(threads, plan->tile_blocks), divide_up(u->n, u->kernel->nr));
}

/* The padding of the strides keeps points and tiles out of each other's cache sets. */
static void reserve_buffers(winograd_plan *plan) {
    const int64_t m = plan->form.m;
    const int64_t block_tiles = divide_up(plan->tiles, plan->tile_blocks);
    const int64_t pixel_bytes = plan->padded_channels * (int64_t)sizeof(float);
    plan->m_tile_stride = point_count(m) * NR_BYTES + CACHE_LINE;

    plan->offsets.zeros = reserve(&plan->memory, pixel_bytes);
    plan->offsets.staged = reserve(&plan->memory, plan->stages_x ? point_count(m) * pixel_bytes : 0);
    plan->offsets.points =
        reserve(&plan->memory, is_fixed_point(&plan->form) ? point_count(m) * (pixel_bytes + CACHE_LINE) : 0);
    plan->offsets.v = reserve(&plan->memory, block_tiles * plan->v_tile_stride);
    plan->offsets.m = reserve(&plan->memory, block_tiles * plan->m_tile_stride);
    plan->offsets.acc = reserve(&plan->memory, MAX_RUN_TILES * m * m * NR_BYTES);
}

tn_status prepare_winograd(const tn_call *call, tn_prepared *prepared, conv_plan *conv, int64_t m) {
    static const tn_precision normwise = {.size = sizeof normwise, .flags = TN_PRECISION_NORMWISE};
    const window_shape *shape = &conv->shape;
    winograd_plan *plan = &conv->winograd;
    *plan = (winograd_plan){.form = winograd_form_of(call->inputs[W], shape->groups, m),
                            .form_offset = -1,
                            .tiles_down = divide_up(shape->window.height.windows, m),
                            .tiles_across = divide_up(shape->window.width.windows, m),
                            .padded_channels = round_up(shape->group_channels, CHANNEL_UNIT)};
    plan->tiles = shape->images * plan->tiles_down * plan->tiles_across;
    plan->stages_x = shape->dtype != TN_F32 || shape->x.channel != sizeof(float) ||
                     plan->padded_channels != shape->group_channels;
    plan->v_point_stride = plan->padded_channels * (int64_t)sizeof(float) + CACHE_LINE;
    const gemm_kernel *fixed = fixed_conv_kernel(call, prepared, shape, tn_input_is_constant(prepared, W));
    if (fixed) {
        plan->form.fixed =
            fixed_format_of(fixed, point_count(m), shape->group_channels, shape->group_filters);
        plan->v_point_stride = plan->form.fixed.row_bytes;
    }
    plan->v_tile_stride = point_count(m) * plan->v_point_stride;

    const weights_format *u = &plan->form.transformed;
    double work = (double)(shape->groups * plan->tiles) * (double)(u->k * u->n) / LANES32 / MIN_TASK_WORK;
    int64_t threads = (int64_t)fmax(1, fmin(call->host->threads(call->host), work));
    divide_work(plan, shape->groups % threads == 0 ? 1 : threads);
    plan->tasks = split_large_pieces(threads, shape->groups * plan->tile_blocks * plan->filter_ranges, work);
    reserve_buffers(plan);
    prepared->workspace_size =
        share_memory(&plan->memory, plan->tasks.count, call->host->threads(call->host));
    conv->run = run_winograd;

    tn_status status =
        fixed ? declare_fixed_point(call, prepared) : tn_declare_precision(call, prepared, &normwise);
    if (status == TN_OK && tn_input_is_constant(prepared, W))
        return use_winograd_form(prepared, &plan->form);
    plan->form_offset = (int64_t)prepared->workspace_size;
    prepared->workspace_size += (uint64_t)winograd_form_bytes(&plan->form);
    return status;
}
