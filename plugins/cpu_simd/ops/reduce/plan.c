#include "plan.h"

enum {
    ROW_FOLD_ELEMENTS = 8 * ROW_BLOCK_ELEMENTS,
    MAX_RUNS = 64,
    WIDE_RUNS = 8, /* The processor follows only so many streams at once. */
    LONG_AXIS = 8,
    PART_BYTES = 64 << 10,
    PART_TERMS = 128, /* By columns, the least in a part. */
    MAX_PARTS = 32,
    BLOCK_FOLDS = 32,     /* The most that a line takes before the cascade does. */
    BLOCK_ADDITIONS = 64, /* By columns, the most that a term passes through until then. */
    CACHE_BYTES = 24 << 20,
    MIN_TASK_BYTES = 48 << 10,
};

static axis_cut cut(int64_t length, int64_t most, int64_t unit) {
    if (length == 0)
        return (axis_cut){.length = 1, .count = 0};
    int64_t piece = even_piece(length, max(most / unit, 1) * unit, unit);
    return (axis_cut){.length = piece, .count = divide_up(length, piece)};
}

/* The kernels loop over the axis at `place` themselves, so it should not be a short one. */
static void lengthen_axis(tn_loop *loop, int32_t place) {
    for (int32_t other = place + 1; other < loop->rank; other++) {
        tn_loop_axis axis = loop->axes[place];
        if (axis.length >= LONG_AXIS || loop->axes[other].length <= axis.length)
            continue;
        loop->axes[place] = loop->axes[other];
        loop->axes[other] = axis;
    }
}

static bool prefers_rows(const reduce_plan *plan) {
    const tn_loop *kept = &plan->axes.kept, *reduced = &plan->axes.reduced;
    if (reduced->rank == 0 || tn_loop_count(reduced, 0) == 0)
        return false;
    if (kept->rank == 0 || reduced->axes[0].stride[1] == tn_dtype_size(plan->kind.dtype))
        return true;
    return tn_magnitude(reduced->axes[0].stride[1]) < tn_magnitude(kept->axes[0].stride[1]);
}

/* Returns the least number of folds in a part. */
static int64_t cut_rows(reduce_plan *plan, int64_t threads) {
    tn_loop *kept = &plan->axes.kept, *reduced = &plan->axes.reduced;
    int64_t size = tn_dtype_size(plan->kind.dtype);
    lengthen_axis(kept, 0);
    lengthen_axis(reduced, 1);
    plan->gathers = reduced->axes[0].stride[1] != size;
    plan->length = cut(reduced->axes[0].length, plan->gathers ? ROW_BLOCK_ELEMENTS : ROW_FOLD_ELEMENTS, 128);
    int64_t max_runs = ROW_BLOCK_ELEMENTS / (divide_up(plan->length.length, 32) * 32);
    plan->runs = cut(reduced->axes[1].length, max_runs, 1);
    plan->runs_at_once = plan->runs.length;
    plan->block_folds = BLOCK_FOLDS;

    /* Long rows go one at a time, which reads memory in its order. */
    int64_t fold_bytes = plan->length.length * plan->runs.length * size;
    int64_t max_rows = min(LINE_BYTES / accumulator_size(plan->kind), 8 * (int64_t)GATHER_BYTES / fold_bytes);
    if (plan->gathers)
        max_rows = min(max_rows, GATHER_BYTES / fold_bytes);
    max_rows = min(max_rows, divide_up(tn_loop_count(kept, 0), threads));
    if (plan->length.count > 1)
        max_rows = 1;
    plan->width = cut(kept->axes[0].length, max_rows, max_rows >= LANES32 ? LANES32 : 1);
    int64_t max_groups =
        min(max_rows / plan->width.length, LINE_BYTES / group_pitch(plan->kind, plan->width.length));
    plan->groups = cut(kept->axes[1].length, max_groups, 1);
    return divide_up(PART_BYTES, fold_bytes);
}

/* Returns the same. */
static int64_t cut_columns(reduce_plan *plan, int64_t threads) {
    tn_loop *kept = &plan->axes.kept, *reduced = &plan->axes.reduced;
    int64_t size = tn_dtype_size(plan->kind.dtype);
    if (kept->axes[0].length == 2 || kept->axes[0].length * size <= 4)
        lengthen_axis(kept, 0);
    lengthen_axis(kept, 1);
    lengthen_axis(reduced, 0);
    for (int32_t axis = reduced->rank++; axis > 0; axis--)
        reduced->axes[axis] = reduced->axes[axis - 1];
    reduced->axes[0] = (tn_loop_axis){.length = 1};
    plan->gathers = kept->axes[0].stride[1] != size && kept->axes[0].length > 1;
    plan->length = cut(1, 1, 1);

    plan->runs = cut(reduced->axes[1].length, MAX_RUNS, 4);
    plan->block_folds = min(BLOCK_ADDITIONS / divide_up(plan->runs.length, 4), BLOCK_FOLDS);

    /* A reduction that is too short for parts gives the threads a piece of its width each. */
    int64_t max_width =
        plan->gathers ? GATHER_BYTES / WIDE_RUNS / size : LINE_BYTES / accumulator_size(plan->kind);
    int64_t possible_parts = max(tn_loop_count(reduced, 0) / PART_TERMS, 1);
    int64_t cuts_for_threads = divide_up(threads, min(possible_parts, MAX_PARTS) * tn_loop_count(kept, 1));
    max_width = min(max_width, round_up(divide_up(kept->axes[0].length, cuts_for_threads), 64));
    plan->width = cut(kept->axes[0].length, max_width, 64);

    int64_t row_bytes = plan->width.length * size;
    plan->runs_at_once = cut(plan->runs.length, max(4096 / row_bytes, WIDE_RUNS), 4).length;
    int64_t max_groups = min(LINE_BYTES / group_pitch(plan->kind, plan->width.length),
                             GATHER_BYTES / (row_bytes * plan->runs_at_once));
    bool groups_lie_apart = tn_magnitude(kept->axes[1].stride[1]) > tn_magnitude(reduced->axes[1].stride[1]);
    bool has_several_blocks = reduced->axes[1].length > plan->runs_at_once;
    plan->groups = cut(kept->axes[1].length, has_several_blocks && groups_lie_apart ? 1 : max_groups, 1);
    return divide_up(PART_TERMS, plan->runs.length);
}

int64_t plan_reduction(const tn_call *call, reduce_plan *plan) {
    const fold_kind kind = plan->kind;
    tn_reduction_of(call, &plan->axes);
    double bytes = (double)tn_tensor_count(call->inputs[0]) * (double)tn_dtype_size(kind.dtype);
    int64_t budget = call->host->threads(call->host);
    int64_t threads = (int64_t)fmax(1, fmin((double)budget, bytes / MIN_TASK_BYTES));
    plan->by_rows = prefers_rows(plan);
    int64_t part_folds = plan->by_rows ? cut_rows(plan, threads) : cut_columns(plan, threads);
    plan->units = plan->width.count * plan->groups.count * tn_loop_count(&plan->axes.kept, 2);
    plan->folds = plan->length.count * plan->runs.count * tn_loop_count(&plan->axes.reduced, 2);
    plan->line_bytes = plan->groups.length * group_pitch(kind, plan->width.length);

    plan->parts = min(max(plan->folds / part_folds, 1), MAX_PARTS);
    if (plan->parts > 2)
        plan->parts -= plan->parts % 2;
    plan->shares_parts = plan->parts > 1 && threads > 1 && plan->units < 4 * threads;
    plan->parts_bytes = plan->shares_parts ? plan->units * plan->parts * plan->line_bytes : 0;
    int64_t pieces = plan->shares_parts ? plan->units * plan->parts : plan->units;
    plan->tasks = split_for_threads(threads, pieces, bytes / MIN_TASK_BYTES);
    plan->prefetches = bytes > CACHE_BYTES;

    bool rounds = !kind.is_maximum && tn_dtype_is_float(kind.dtype);
    int64_t levels = rounds ? cascade_levels(divide_up(plan->folds, plan->parts), plan->block_folds) : 0;
    plan->levels_bytes = levels * plan->line_bytes;
    plan->levels_offset = plan->parts_bytes * (plan->scaled_kernels ? 2 : 1);
    return plan->levels_offset + (plan->tasks.count > 1 ? budget : 1) * plan->levels_bytes;
}
