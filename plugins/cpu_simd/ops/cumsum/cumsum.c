/* cumsum. Lines that lie side by side in memory advance together as vectors, and others one by one. An
 * operand that lies the other way, or has 16-bit floats, passes through a buffer a tile at a time. */
#include <tenon/kernel/axes.h>

#include "../../engine/convert.h"
#include "scans.h"

enum { TILE_ELEMENTS = 2048, MAX_LINES = 1024, MIN_TASK_ELEMENTS = 1 << 13 };

typedef struct cumsum_plan {
    tn_scan axes;
    tn_dtype dtype;
    scan_fn scan;
    bool together;
    bool is_buffered[2]; /* y, and x. */
    int64_t tile_lines, tile_steps;
    int64_t groups, outer_count; /* A piece of work is one group of the lines of axis 0. */
    bool outer_first;            /* That axis is not the innermost in y. */
    task_split tasks;
} cumsum_plan;

/* The kernels loop over the first axis of lines themselves, so it should not be a short one. */
static void lengthen_first_axis(tn_loop *lines) {
    for (int32_t other = 1; other < lines->rank; other++) {
        tn_loop_axis first = lines->axes[0];
        if (first.length >= 16 || lines->axes[other].length <= first.length)
            continue;
        lines->axes[0] = lines->axes[other];
        lines->axes[other] = first;
    }
}

static bool prefers_together(const tn_scan *axes, int64_t size) {
    const tn_loop_axis *across = &axes->lines.axes[0];
    if (across->length * axes->length < 128 || across->length < 4)
        return false;
    return tn_magnitude(across->stride[0]) < tn_magnitude(axes->stride[0]) ||
           (across->stride[1] == size && across->length >= 16);
}

static bool needs_buffer(const cumsum_plan *plan, int operand) {
    int64_t size = tn_dtype_size(plan->dtype);
    if (size == 2)
        return true;
    return plan->together && plan->axes.lines.axes[0].stride[operand] != size;
}

static void choose_tiles(cumsum_plan *plan, int64_t threads) {
    const tn_scan *axes = &plan->axes;
    const tn_loop_axis *across = &axes->lines.axes[0];
    bool is_buffered = plan->is_buffered[0] || plan->is_buffered[1];
    int64_t max_lines = max(TILE_ELEMENTS / axes->length, 1);
    if (plan->together && is_buffered)
        max_lines = max(max_lines,
                        tn_magnitude(axes->stride[0]) < 64 || tn_magnitude(axes->stride[1]) < 64 ? 32 : 256);
    else if (plan->together)
        max_lines = MAX_LINES;
    max_lines =
        min(min(max_lines, MAX_LINES), divide_up(across->length, divide_up(threads, plan->outer_count)));

    /* Lines that share cache lines in y stay with one thread, and advance a tile at a time. */
    bool side_by_side = tn_magnitude(across->stride[0]) < tn_magnitude(axes->stride[0]);
    int64_t unit = plan->together || side_by_side ? 16 : 1;
    plan->tile_lines = even_piece(across->length, max(max_lines / unit, 1) * unit, unit);
    plan->tile_steps = TILE_ELEMENTS / plan->tile_lines;
    if (plan->together && !is_buffered)
        plan->tile_steps = max(plan->tile_steps / 2, SCAN_GROUP);
    if (plan->tile_steps < axes->length)
        plan->tile_steps -= plan->tile_steps % SCAN_GROUP;
    plan->groups = divide_up(across->length, plan->tile_lines);
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    cumsum_plan *NEW_PLAN(plan, call, prepared);
    tn_scan_of(call, &plan->axes);
    plan->dtype = call->inputs[0]->dtype;
    int64_t size = tn_dtype_size(plan->dtype), count = tn_tensor_count(call->outputs[0]);
    plan->together = prefers_together(&plan->axes, size);
    if (!plan->together)
        lengthen_first_axis(&plan->axes.lines);
    plan->scan = scan_for(size == 2 ? TN_F32 : plan->dtype, plan->together);
    for (int operand = 0; operand < 2; operand++)
        plan->is_buffered[operand] = needs_buffer(plan, operand);
    int64_t threads = max(min(call->host->threads(call->host), count / MIN_TASK_ELEMENTS), 1);
    const tn_loop_axis *lines = plan->axes.lines.axes;
    plan->outer_count = tn_loop_count(&plan->axes.lines, 1);
    plan->outer_first =
        plan->outer_count > 1 && tn_magnitude(lines[1].stride[0]) < tn_magnitude(lines[0].stride[0]);
    choose_tiles(plan, threads);
    plan->tasks =
        split_for_threads(threads, plan->groups * plan->outer_count, (double)count / MIN_TASK_ELEMENTS);
    return TN_OK;
}

static tile dense_tile(const cumsum_plan *plan, const scan_block *block, char *data, int64_t size) {
    return plan->together ? tile_at(data, size, block->lines * size)
                          : tile_at(data, block->steps * size, size);
}

static bool is_dense_tile(const cumsum_plan *plan, const scan_block *block, tile view) {
    tile dense = dense_tile(plan, block, view.data, tn_dtype_size(plan->dtype));
    return (block->lines == 1 || view.row_stride == dense.row_stride) &&
           view.column_stride == dense.column_stride;
}

/* 16-bit floats are widened from the second half of a buffer, and narrowed into the first. */
static void scan_tile(const cumsum_plan *plan, scan_block block) {
    _Alignas(64) char terms[TILE_ELEMENTS * sizeof(double)], sums[TILE_ELEMENTS * sizeof(double)];
    const int64_t size = tn_dtype_size(plan->dtype), count = block.lines * block.steps;
    const tile y = block.y;
    if (plan->is_buffered[1]) {
        tile raw = dense_tile(plan, &block, size == 2 ? terms + 2 * count : terms, size);
        if (size == 2 && is_dense_tile(plan, &block, block.x))
            raw = block.x;
        else
            tile_copy(raw, block.x, block.lines, block.steps, size);
        if (size == 2)
            convert_elements(terms, TN_F32, raw.data, plan->dtype, count);
        block.x = dense_tile(plan, &block, terms, max(size, 4));
    }
    if (plan->is_buffered[0])
        block.y = dense_tile(plan, &block, sums, max(size, 4));
    plan->scan(&block);
    bool narrows_into_y = size == 2 && is_dense_tile(plan, &block, y);
    if (size == 2)
        convert_elements(narrows_into_y ? y.data : sums, plan->dtype, sums, TN_F32, count);
    if (plan->is_buffered[0] && !narrows_into_y)
        tile_copy(y, dense_tile(plan, &block, sums, size), block.lines, block.steps, size);
}

static void scan_units(void *argument, int64_t task, UNUSED int32_t worker) {
    const tn_call *call = argument;
    const cumsum_plan *plan = call->plan;
    const tn_scan *axes = &plan->axes;
    const tn_loop_axis *across = &axes->lines.axes[0];
    _Alignas(64) char totals[MAX_LINES * sizeof(double)];
    for (piece_range pieces = pieces_of_task(plan->tasks, task); pieces.first < pieces.end; pieces.first++) {
        int64_t outer = plan->outer_first ? pieces.first % plan->outer_count : pieces.first / plan->groups;
        int64_t group = plan->outer_first ? pieces.first / plan->outer_count : pieces.first % plan->groups;
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&axes->lines, 1, outer, offsets);
        int64_t top = group * plan->tile_lines;
        tile y = tile_at((char *)call->outputs[0]->data + offsets[0] + axes->start[0], across->stride[0],
                         axes->stride[0]);
        tile x = tile_at((char *)call->inputs[0]->data + offsets[1] + axes->start[1], across->stride[1],
                         axes->stride[1]);
        for (int64_t first = 0; first < axes->length; first += plan->tile_steps)
            scan_tile(plan, (scan_block){.y = tile_from(y, top, first),
                                         .x = tile_from(x, top, first),
                                         .lines = min(across->length - top, plan->tile_lines),
                                         .steps = min(axes->length - first, plan->tile_steps),
                                         .totals = totals,
                                         .is_first = first == 0,
                                         .exclusive = axes->exclusive});
    }
}

static tn_status run(const tn_call *call) {
    const cumsum_plan *plan = call->plan;
    run_tasks(call->host, plan->tasks.count, scan_units, (void *)call);
    return TN_OK;
}

SIMD_KERNEL(cumsum, prepare, run, TN_I32, TN_I64, TN_FLOATS);
