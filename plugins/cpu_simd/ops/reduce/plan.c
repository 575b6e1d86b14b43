#include "plan.h"

enum {
    MAX_RUN_ELEMENTS = 8 * ROW_BLOCK_ELEMENTS, /* By rows, a step's run. */
    RUN_MULTIPLE = 128,                        /* By rows, a run is cut at multiples of this. */
    MAX_STEP_BYTES = 128 << 10,                /* By rows, the input of a step over a tile's rows. */
    MIN_SPLIT_BYTES = 64 << 10,                /* By rows, a split's input for each output. */

    MAX_RUNS = 64,             /* By columns, the runs of a step. */
    WIDE_RUNS = 8,             /* By columns, a block of wide runs: a CPU prefetches only a few streams. */
    NARROW_BLOCK_BYTES = 4096, /* By columns, a block of narrow runs. */
    WIDTH_MULTIPLE = 64,       /* By columns, the width is cut at whole vectors of any element size. */
    MIN_SPLIT_TERMS = 128,     /* By columns, a split's terms for each output. */
    MAX_LEAF_DEPTH = 64,       /* By columns, the sequential additions in a leaf of the cascade. */

    MAX_LEAF_STEPS = 32,
    MAX_SPLITS = 32,
    LONG_AXIS = 8,
    MIN_TILES_PER_THREAD = 4, /* With fewer, the threads share the splits too. */
    CACHE_BYTES = 24 << 20,   /* A larger input is taken to come from main memory. */
    MIN_TASK_BYTES = 48 << 10,
};

static axis_cut cut(int64_t length, int64_t max_length, int64_t unit) {
    if (length == 0)
        return (axis_cut){.length = 1, .count = 0};
    int64_t piece = even_piece(length, max(max_length / unit, 1) * unit, unit);
    return (axis_cut){.length = piece, .count = divide_up(length, piece)};
}

/* By rows if the input's innermost axis in memory is a reduced one. */
static bool prefers_rows(const reduce_plan *plan) {
    const tn_loop *kept = &plan->axes.kept;
    const tn_loop *reduced = &plan->axes.reduced;
    if (reduced->rank == 0 || tn_loop_count(reduced, 0) == 0)
        return false;
    if (kept->rank == 0 || reduced->axes[0].stride[1] == tn_dtype_size(plan->kind.dtype))
        return true;
    return tn_magnitude(reduced->axes[0].stride[1]) < tn_magnitude(kept->axes[0].stride[1]);
}

/* Blocks the axes for the row kernel. Returns the minimum number of steps in a split. */
static int64_t cut_rows(reduce_plan *plan, int64_t threads) {
    tn_loop *kept = &plan->axes.kept;
    tn_loop *reduced = &plan->axes.reduced;
    int64_t size = tn_dtype_size(plan->kind.dtype);
    swap_in_longer_axis(kept, 0, LONG_AXIS);
    swap_in_longer_axis(reduced, 1, LONG_AXIS);

    plan->packs = reduced->axes[0].stride[1] != size;
    plan->length =
        cut(reduced->axes[0].length, plan->packs ? ROW_BLOCK_ELEMENTS : MAX_RUN_ELEMENTS, RUN_MULTIPLE);
    int64_t max_runs = ROW_BLOCK_ELEMENTS / round_up(plan->length.length, ROW_LANES32);
    plan->runs = cut(reduced->axes[1].length, max_runs, 1);
    plan->block_runs = plan->runs.length;
    plan->leaf_steps = MAX_LEAF_STEPS;

    /* The rows of a tile. A row of several steps is a tile by itself, so that memory is read in order. */
    int64_t step_bytes = plan->length.length * plan->runs.length * size;
    int64_t max_rows = min(MAX_ACC_BYTES / accumulator_size(plan->kind), MAX_STEP_BYTES / step_bytes);
    if (plan->packs)
        max_rows = min(max_rows, PACK_BYTES / step_bytes);
    max_rows = min(max_rows, divide_up(tn_loop_count(kept, 0), threads));
    if (plan->length.count > 1)
        max_rows = 1;

    plan->width = cut(kept->axes[0].length, max_rows, max_rows >= LANES32 ? LANES32 : 1);
    int64_t max_groups =
        min(max_rows / plan->width.length, MAX_ACC_BYTES / group_pitch(plan->kind, plan->width.length));
    plan->groups = cut(kept->axes[1].length, max_groups, 1);
    return divide_up(MIN_SPLIT_BYTES, step_bytes);
}

/* Blocks the axes for the column kernel. Returns the minimum number of steps in a split. */
static int64_t cut_columns(reduce_plan *plan, int64_t threads) {
    tn_loop *kept = &plan->axes.kept;
    tn_loop *reduced = &plan->axes.reduced;
    int64_t size = tn_dtype_size(plan->kind.dtype);

    /* Vectorising another axis costs packing, which pays only if the width would fill almost no lanes. */
    bool is_pair = kept->axes[0].length == 2;
    bool fits_one_lane = kept->axes[0].length * size <= (int64_t)sizeof(float);
    if (is_pair || fits_one_lane)
        swap_in_longer_axis(kept, 0, LONG_AXIS);
    swap_in_longer_axis(kept, 1, LONG_AXIS);
    swap_in_longer_axis(reduced, 0, LONG_AXIS);

    /* Insert a run of length 1 as axis 0. */
    for (int32_t axis = reduced->rank++; axis > 0; axis--)
        reduced->axes[axis] = reduced->axes[axis - 1];
    reduced->axes[0] = (tn_loop_axis){.length = 1};
    plan->packs = kept->axes[0].stride[1] != size && kept->axes[0].length > 1;
    plan->length = cut(1, 1, 1);

    plan->runs = cut(reduced->axes[1].length, MAX_RUNS, COLUMN_UNROLL);
    int64_t step_depth = plan->runs.length / COLUMN_UNROLL + plan->runs.length % COLUMN_UNROLL;
    plan->leaf_steps = min(MAX_LEAF_DEPTH / step_depth, MAX_LEAF_STEPS);

    /* A reduction that has too few splits for the threads is cut along its width instead. */
    int64_t max_width =
        plan->packs ? PACK_BYTES / WIDE_RUNS / size : MAX_ACC_BYTES / accumulator_size(plan->kind);
    int64_t max_splits = max(tn_loop_count(reduced, 0) / MIN_SPLIT_TERMS, 1);
    int64_t cuts_for_threads = divide_up(threads, min(max_splits, MAX_SPLITS) * tn_loop_count(kept, 1));
    max_width = min(max_width, round_up(divide_up(kept->axes[0].length, cuts_for_threads), WIDTH_MULTIPLE));
    plan->width = cut(kept->axes[0].length, max_width, WIDTH_MULTIPLE);

    int64_t row_bytes = plan->width.length * size;
    plan->block_runs =
        cut(plan->runs.length, max(NARROW_BLOCK_BYTES / row_bytes, WIDE_RUNS), COLUMN_UNROLL).length;

    /* A block of several groups stays within PACK_BYTES, and so in L1, whether or not it is packed. */
    int64_t max_groups = min(MAX_ACC_BYTES / group_pitch(plan->kind, plan->width.length),
                             PACK_BYTES / (row_bytes * plan->block_runs));

    /* Where groups lie further apart than runs, finishing a group before the next reads memory in order. */
    bool groups_lie_apart = tn_magnitude(kept->axes[1].stride[1]) > tn_magnitude(reduced->axes[1].stride[1]);
    bool has_several_blocks = reduced->axes[1].length > plan->block_runs;
    plan->groups = cut(kept->axes[1].length, has_several_blocks && groups_lie_apart ? 1 : max_groups, 1);
    return divide_up(MIN_SPLIT_TERMS, plan->runs.length);
}

int64_t plan_reduction(const tn_call *call, reduce_plan *plan) {
    const reduce_op kind = plan->kind;
    tn_reduction_of(call, &plan->axes);
    double bytes = (double)tn_tensor_count(call->inputs[0]) * (double)tn_dtype_size(kind.dtype);
    int64_t max_threads = call->host->threads(call->host);
    int64_t threads = (int64_t)fmax(1, fmin((double)max_threads, bytes / MIN_TASK_BYTES));

    plan->by_rows = prefers_rows(plan);
    int64_t min_split_steps = plan->by_rows ? cut_rows(plan, threads) : cut_columns(plan, threads);
    plan->tiles = plan->width.count * plan->groups.count * tn_loop_count(&plan->axes.kept, 2);
    plan->steps = plan->length.count * plan->runs.count * tn_loop_count(&plan->axes.reduced, 2);
    plan->acc_bytes = plan->groups.length * group_pitch(kind, plan->width.length);

    /* An even number of splits divides better among threads. */
    plan->splits = min(max(plan->steps / min_split_steps, 1), MAX_SPLITS);
    if (plan->splits > 2)
        plan->splits -= plan->splits % 2;
    plan->parallel_splits = plan->splits > 1 && threads > 1 && plan->tiles < MIN_TILES_PER_THREAD * threads;
    plan->splits_bytes = plan->parallel_splits ? plan->tiles * plan->splits * plan->acc_bytes : 0;
    int64_t pieces = plan->parallel_splits ? plan->tiles * plan->splits : plan->tiles;
    plan->tasks = split_for_threads(threads, pieces, bytes / MIN_TASK_BYTES);
    plan->prefetches = bytes > CACHE_BYTES;

    /* Only float sums round, and so need the cascade. */
    bool rounds = !kind.is_maximum && tn_dtype_is_float(kind.dtype);
    int64_t levels = rounds ? cascade_levels(divide_up(plan->steps, plan->splits), plan->leaf_steps) : 0;
    plan->levels_bytes = levels * plan->acc_bytes;
    plan->levels_offset = plan->splits_bytes * (plan->scaled_kernels ? 2 : 1);
    return plan->levels_offset + (plan->tasks.count > 1 ? max_threads : 1) * plan->levels_bytes;
}
