/* cumsum, the prefix sum along an axis. For each line along that axis:
 *
 *     y[i] = x[0] + ... + x[i], or up to x[i - 1] if the sum is exclusive
 *
 * Lines that lie side by side in memory are scanned as vectors, with a line in each lane. Others are scanned
 * one at a time. An operand goes through a buffer, a tile at a time, if it holds 16-bit floats or if a vector
 * scan finds its lines strided. */
#include <tenon/kernel/axes.h>

#include "../../engine/convert.h"
#include "scans.h"

enum { Y, X };

enum {
    TILE_ELEMENTS = 2048,
    MAX_LINES = 1024, /* In a tile. */
    MANY_LINES = 16,  /* Enough to fill a cache line with f32, and the widest vector. */
    MIN_TASK_ELEMENTS = 1 << 13
};

typedef struct cumsum_plan {
    tn_scan axes;
    tn_dtype dtype;
    scan_fn scan;
    bool across_lines;   /* The scan is vectorised, with a line in each lane. */
    bool is_buffered[2]; /* Indexed by Y and X. */
    int64_t tile_lines, tile_steps;
    int64_t groups, outer_count; /* A piece of work is `tile_lines` lines of axis 0, at an outer position. */
    bool outer_first;            /* In y, axis 1 of the lines has a smaller stride than axis 0. */
    task_split tasks;
} cumsum_plan;

static bool prefers_across_lines(const tn_scan *axes, int64_t size) {
    enum { MIN_ELEMENTS = 128, MIN_LINES = 4 };
    const tn_loop_axis *across = &axes->lines.axes[0];
    if (across->length * axes->length < MIN_ELEMENTS || across->length < MIN_LINES)
        return false;
    return tn_magnitude(across->stride[Y]) < tn_magnitude(axes->stride[Y]) ||
           (across->stride[X] == size && across->length >= MANY_LINES);
}

static bool needs_buffer(const cumsum_plan *plan, int operand) {
    int64_t size = tn_dtype_size(plan->dtype);
    if (size == 2)
        return true;
    return plan->across_lines && plan->axes.lines.axes[0].stride[operand] != size;
}

static int64_t max_tile_lines(const cumsum_plan *plan, bool is_buffered) {
    enum { TRANSPOSED_LINES = 32, STRIDED_LINES = 256 };
    const tn_scan *axes = &plan->axes;
    int64_t whole_lines = max(TILE_ELEMENTS / axes->length, 1);
    if (!plan->across_lines)
        return whole_lines;
    if (!is_buffered)
        return MAX_LINES;

    /* Where an operand's steps share cache lines, fewer lines leave the tile room for more steps. */
    bool has_close_steps =
        tn_magnitude(axes->stride[Y]) < CACHE_LINE || tn_magnitude(axes->stride[X]) < CACHE_LINE;
    return max(whole_lines, has_close_steps ? TRANSPOSED_LINES : STRIDED_LINES);
}

static void choose_tiles(cumsum_plan *plan, int64_t threads) {
    const tn_scan *axes = &plan->axes;
    const tn_loop_axis *across = &axes->lines.axes[0];
    bool is_buffered = plan->is_buffered[Y] || plan->is_buffered[X];
    int64_t lines_per_thread = divide_up(across->length, divide_up(threads, plan->outer_count));
    int64_t max_lines = min(min(max_tile_lines(plan, is_buffered), MAX_LINES), lines_per_thread);

    /* Lines that share cache lines of y stay in one tile, and so with one thread. */
    bool side_by_side = tn_magnitude(across->stride[Y]) < tn_magnitude(axes->stride[Y]);
    int64_t multiple = (plan->across_lines || side_by_side) ? MANY_LINES : 1;
    plan->tile_lines = even_piece(across->length, max(max_lines / multiple, 1) * multiple, multiple);

    plan->tile_steps = TILE_ELEMENTS / plan->tile_lines;
    if (plan->across_lines && !is_buffered)
        plan->tile_steps = max(plan->tile_steps / 2, SCAN_GROUP);
    if (plan->tile_steps < axes->length)
        plan->tile_steps -= plan->tile_steps % SCAN_GROUP;

    plan->groups = divide_up(across->length, plan->tile_lines);
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    cumsum_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return out_of_memory(call);

    tn_scan_of(call, &plan->axes);
    plan->dtype = call->inputs[0]->dtype;
    int64_t size = tn_dtype_size(plan->dtype);
    int64_t count = tn_tensor_count(call->outputs[0]);

    plan->across_lines = prefers_across_lines(&plan->axes, size);
    if (!plan->across_lines)
        swap_in_longer_axis(&plan->axes.lines, 0, MANY_LINES);
    plan->scan = scan_for(size == 2 ? TN_F32 : plan->dtype, plan->across_lines);
    for (int operand = 0; operand < 2; operand++)
        plan->is_buffered[operand] = needs_buffer(plan, operand);

    int64_t threads = max(min(call->host->threads(call->host), count / MIN_TASK_ELEMENTS), 1);
    const tn_loop_axis *lines = plan->axes.lines.axes;
    plan->outer_count = tn_loop_count(&plan->axes.lines, 1);
    plan->outer_first =
        plan->outer_count > 1 && tn_magnitude(lines[1].stride[Y]) < tn_magnitude(lines[0].stride[Y]);
    choose_tiles(plan, threads);
    plan->tasks =
        split_for_threads(threads, plan->groups * plan->outer_count, (double)count / MIN_TASK_ELEMENTS);
    return TN_OK;
}

/* The layout of a buffer: what the kernel wants contiguous is innermost. */
static tile dense_tile(const cumsum_plan *plan, const scan_block *block, char *data, int64_t size) {
    return plan->across_lines ? tile_at(data, size, block->lines * size)
                              : tile_at(data, block->steps * size, size);
}

static bool is_dense_tile(const cumsum_plan *plan, const scan_block *block, tile view) {
    tile dense = dense_tile(plan, block, view.data, tn_dtype_size(plan->dtype));
    return (block->lines == 1 || view.row_stride == dense.row_stride) &&
           view.column_stride == dense.column_stride;
}

/* Stages x, scans, and copies y back. */
static void scan_tile(const cumsum_plan *plan, scan_block block) {
    _Alignas(CACHE_LINE) char x_buffer[TILE_ELEMENTS * sizeof(double)],
        y_buffer[TILE_ELEMENTS * sizeof(double)];
    const int64_t size = tn_dtype_size(plan->dtype);
    const int64_t count = block.lines * block.steps;
    const bool is_half = size == 2;
    const int64_t scan_size = max(size, sizeof(float));
    const tile y = block.y;

    /* Strided 16-bit floats are packed into the upper half of what they will fill, and widened in place. */
    if (plan->is_buffered[X]) {
        tile raw = dense_tile(plan, &block, is_half ? x_buffer + size * count : x_buffer, size);
        if (is_half && is_dense_tile(plan, &block, block.x))
            raw = block.x;
        else
            tile_copy(raw, block.x, block.lines, block.steps, size);
        if (is_half)
            convert_elements(x_buffer, TN_F32, raw.data, plan->dtype, count);
        block.x = dense_tile(plan, &block, x_buffer, scan_size);
    }
    if (plan->is_buffered[Y])
        block.y = dense_tile(plan, &block, y_buffer, scan_size);

    plan->scan(&block);

    bool narrows_into_y = is_half && is_dense_tile(plan, &block, y);
    if (is_half)
        convert_elements(narrows_into_y ? y.data : y_buffer, plan->dtype, y_buffer, TN_F32, count);
    if (plan->is_buffered[Y] && !narrows_into_y)
        tile_copy(y, dense_tile(plan, &block, y_buffer, size), block.lines, block.steps, size);
}

static void scan_task(void *argument, int64_t task, UNUSED int32_t worker) {
    const tn_call *call = argument;
    const cumsum_plan *plan = call->plan;
    const tn_scan *axes = &plan->axes;
    const tn_loop_axis *across = &axes->lines.axes[0];
    _Alignas(CACHE_LINE) char carry[MAX_LINES * sizeof(double)];

    for (piece_range pieces = pieces_of_task(plan->tasks, task); pieces.first < pieces.end; pieces.first++) {
        int64_t outer = plan->outer_first ? pieces.first % plan->outer_count : pieces.first / plan->groups;
        int64_t group = plan->outer_first ? pieces.first / plan->outer_count : pieces.first % plan->groups;
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&axes->lines, 1, outer, offsets);

        int64_t top = group * plan->tile_lines;
        tile y = tile_at((char *)call->outputs[0]->data + offsets[Y] + axes->start[Y], across->stride[Y],
                         axes->stride[Y]);
        tile x = tile_at((char *)call->inputs[0]->data + offsets[X] + axes->start[X], across->stride[X],
                         axes->stride[X]);

        for (int64_t first = 0; first < axes->length; first += plan->tile_steps)
            scan_tile(plan, (scan_block){.y = tile_from(y, top, first),
                                         .x = tile_from(x, top, first),
                                         .lines = min(across->length - top, plan->tile_lines),
                                         .steps = min(axes->length - first, plan->tile_steps),
                                         .carry = carry,
                                         .is_first = first == 0,
                                         .exclusive = axes->exclusive});
    }
}

static tn_status run(const tn_call *call) {
    const cumsum_plan *plan = call->plan;
    run_tasks(call->host, plan->tasks.count, scan_task, (void *)call);
    return TN_OK;
}

SIMD_KERNEL(cumsum, prepare, run, TN_I32, TN_I64, TN_FLOATS);
