/* The planner of the row engine: by rows or by columns, the size of a group, and the staging buffers. */
#include "rows.h"

enum {
    SHORT_ROW = 32,              /* Up to this many elements, even contiguous rows go by columns. */
    GROUP_BYTES = 16 << 10,      /* The usual size of an operand's buffer. */
    MAX_GROUP_BYTES = 512 << 10, /* Its limit, where a transposed operand wants a cache line of rows. */
    MIN_TASK_BYTES = 64 << 10,
};

/* An operand's stride in bytes along an axis of the main input. */
static int64_t stride_along(const rows_problem *problem, int operand, int32_t axis) {
    const tn_tensor *tensor = problem->operands[operand].tensor;
    int32_t rank = problem->operands[0].tensor->rank;
    int32_t back = rank - 1 - axis;
    bool lacks_row = tensor && problem->operands[operand].role == VALUE_PER_ROW && tensor->rank < rank;
    if (lacks_row && axis < problem->first_axis)
        back -= problem->end_axis - problem->first_axis;
    return tn_broadcast_stride(tensor, back);
}

static void swap_axes(strided_axis *a, strided_axis *b) {
    strided_axis kept = *a;
    *a = *b;
    *b = kept;
}

/* Lists the axes outside a row. */
static void list_rows(axis_list *rows, const rows_problem *problem) {
    enum { LONG_AXIS = 8 };
    const tn_tensor *x = problem->operands[0].tensor;
    add_axis(rows, (strided_axis){.length = 1});
    for (int32_t axis = x->rank - 1; axis >= 0; axis--) {
        strided_axis kept = {.length = x->shape[axis]};
        for (int operand = 0; operand < MAX_OPERANDS; operand++)
            kept.stride[operand] = stride_along(problem, operand, axis);
        if (axis < problem->first_axis || axis >= problem->end_axis)
            add_axis(rows, kept);
    }

    /* Groups are cut from axis 0. Choose the long axis with the smallest stride in the input, or else the
     * longest axis. */
    strided_axis *first = &rows->axes[0];
    for (strided_axis *other = first + 1; other < rows->axes + rows->count; other++) {
        bool is_nearer = tn_magnitude(other->stride[0]) < tn_magnitude(first->stride[0]);
        bool is_better = is_nearer && other->length >= LONG_AXIS;
        if (first->length < LONG_AXIS)
            is_better = other->length > first->length;
        if (is_better)
            swap_axes(first, other);
    }
}

static void describe_operand(staged_operand *described, const rows_problem *problem, int operand) {
    const row_operand *given = &problem->operands[operand];
    if (!given->tensor)
        return;

    *described =
        (staged_operand){.given = given->tensor->dtype, .wanted = given->wanted, .role = given->role};
    int64_t position_stride = 1;
    for (int32_t axis = problem->end_axis - 1; axis >= problem->first_axis && given->role != VALUE_PER_ROW;
         axis--) {
        int64_t length = problem->operands[0].tensor->shape[axis];
        tn_loop_add(&described->elements, length, stride_along(problem, operand, axis), position_stride, 0,
                    0);
        position_stride *= length;
    }
    tn_loop_merge(&described->elements);

    const tn_loop *elements = &described->elements;
    bool is_contiguous = elements->rank == 0 || (elements->rank == 1 && elements->axes[0].stride[0] ==
                                                                            tn_dtype_size(described->given));
    described->is_staged =
        given->role == VALUE_PER_ROW || described->given != described->wanted || !is_contiguous;
}

/* Chooses between by rows and by columns, and returns the number of rows in a group. */
static int64_t choose_groups(rows_plan *plan, const rows_problem *problem, int64_t threads) {
    enum { MAX_LANES_TO_FILL = 8 };
    const staged_operand *x = &plan->operands[0];
    const strided_axis *run = &plan->rows.axes[0];
    int64_t size = tn_dtype_size(x->wanted);
    int64_t row_bytes = plan->length * size;
    int64_t rows_per_cache_line = CACHE_LINE / size;

    /* By columns, the rows must fill half a vector, or half of 8 lanes if a vector has more. */
    bool is_transposed = tn_magnitude(run->stride[0]) < tn_magnitude(x->elements.axes[0].stride[0]);
    bool fits_columns = plan->length * CACHE_LINE <= MAX_GROUP_BYTES &&
                        (!problem->max_length_by_columns || plan->length <= problem->max_length_by_columns);
    bool fills_lanes = 2 * run->length * size >= min(VECTOR_BYTES, MAX_LANES_TO_FILL * size);
    plan->by_columns = fits_columns && fills_lanes && (plan->length <= SHORT_ROW || is_transposed);

    int64_t max_rows = max(GROUP_BYTES / row_bytes, 1);
    if (plan->by_columns)
        return even_piece(run->length, max(max_rows / rows_per_cache_line, 1) * rows_per_cache_line,
                          rows_per_cache_line);
    if (is_transposed)
        max_rows = max(max_rows, min(rows_per_cache_line, MAX_GROUP_BYTES / row_bytes));
    return even_piece(run->length, min(max_rows, divide_up(position_count(&plan->rows, 0), threads)), 1);
}

/* Reserves an operand's staging buffer, if it needs one. By columns, every operand does. */
static void reserve_buffer(rows_plan *plan, int operand) {
    staged_operand *staged = &plan->operands[operand];
    int64_t size = tn_dtype_size(staged->wanted);
    int64_t padded_rows = round_up(plan->group_rows, CACHE_LINE / tn_dtype_size(plan->operands[0].wanted));
    staged->is_staged |= plan->by_columns;

    if (staged->role == VALUE_PER_ROW) {
        staged->stride = size;
        staged->offset = reserve(&plan->memory, padded_rows * size);
    } else if (plan->by_columns) {
        staged->stride = padded_rows * size;
        staged->offset = reserve(&plan->memory, plan->length * staged->stride);
    } else if (staged->is_staged) {
        bool is_broadcast = plan->rows.axes[0].stride[operand] == 0;
        staged->stride = is_broadcast ? 0 : plan->length * size;
        staged->offset = reserve(&plan->memory, plan->length * size * (is_broadcast ? 1 : plan->group_rows));
    }
}

uint64_t rows_prepare(const tn_host *host, rows_plan *plan, const rows_problem *problem) {
    const tn_tensor *x = problem->operands[0].tensor;
    int64_t threads = host->threads(host);
    list_rows(&plan->rows, problem);
    plan->length = tn_tensor_count(x) / position_count(&plan->rows, 0);
    for (int operand = 0; operand < MAX_OPERANDS; operand++)
        describe_operand(&plan->operands[operand], problem, operand);

    plan->group_rows = choose_groups(plan, problem, threads);
    plan->groups_per_run = divide_up(plan->rows.axes[0].length, plan->group_rows);
    for (int operand = 0; operand < MAX_OPERANDS; operand++)
        if (plan->operands[operand].given)
            reserve_buffer(plan, operand);
    int64_t size = tn_dtype_size(plan->operands[0].wanted);
    if (problem->needs_scratch)
        plan->scratch_offset =
            reserve(&plan->memory, plan->length * (plan->by_columns ? VECTOR_BYTES : size));

    double bytes = (double)tn_tensor_count(x) * (double)size;
    if (2 * bytes >= STREAMING_BYTES && !plan->operands[1].is_staged)
        plan->mode = STREAMING;
    plan->tasks = split_for_threads(threads, plan->groups_per_run * position_count(&plan->rows, 1),
                                    bytes * (double)problem->cost / MIN_TASK_BYTES);
    return share_memory(&plan->memory, plan->tasks.count, threads);
}
