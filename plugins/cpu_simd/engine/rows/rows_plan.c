#include "rows.h"

enum {
    SHORT_ROW = 32,
    GROUP_BYTES = 16 << 10,      /* Of one operand's buffer. */
    MAX_GROUP_BYTES = 512 << 10, /* The same, where a transposed operand wants a cache line of rows. */
    MIN_TASK_BYTES = 64 << 10,
};

static int64_t stride_along(const rows_problem *problem, int operand, int32_t axis) {
    const tn_tensor *tensor = problem->operands[operand].tensor;
    int32_t rank = problem->operands[0].tensor->rank, back = rank - 1 - axis;
    bool lacks_row = tensor && problem->operands[operand].role == VALUE_PER_ROW && tensor->rank < rank;
    if (lacks_row && axis < problem->first_axis)
        back -= problem->end_axis - problem->first_axis;
    return tn_broadcast_stride(tensor, back);
}

static void exchange(strided_axis *a, strided_axis *b) {
    strided_axis kept = *a;
    *a = *b;
    *b = kept;
}

/* A group runs along the first axis: the one that is nearest in the input's memory, unless that is short. */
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
    strided_axis *first = &rows->axes[0];
    for (strided_axis *other = first + 1; other < rows->axes + rows->count; other++) {
        bool is_nearer = tn_magnitude(other->stride[0]) < tn_magnitude(first->stride[0]);
        if (first->length < LONG_AXIS ? other->length > first->length
                                      : is_nearer && other->length >= LONG_AXIS)
            exchange(first, other);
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

/* Returns the rows of a group. */
static int64_t choose_groups(rows_plan *plan, const rows_problem *problem, int64_t threads) {
    const staged_operand *x = &plan->operands[0];
    const strided_axis *run = &plan->rows.axes[0];
    int64_t size = tn_dtype_size(x->wanted), row_bytes = plan->length * size, line_rows = 64 / size;
    bool is_transposed = tn_magnitude(run->stride[0]) < tn_magnitude(x->elements.axes[0].stride[0]);
    bool fits_columns = plan->length * 64 <= MAX_GROUP_BYTES &&
                        (!problem->longest_by_columns || plan->length <= problem->longest_by_columns);
    plan->by_columns = fits_columns && 2 * run->length * size >= min(VECTOR_BYTES, 8 * size) &&
                       (plan->length <= SHORT_ROW || is_transposed);
    int64_t most = max(GROUP_BYTES / row_bytes, 1);
    if (plan->by_columns)
        return even_piece(run->length, max(most / line_rows, 1) * line_rows, line_rows);
    if (is_transposed)
        most = max(most, min(line_rows, MAX_GROUP_BYTES / row_bytes));
    return even_piece(run->length, min(most, divide_up(place_count(&plan->rows, 0), threads)), 1);
}

static void reserve_buffer(rows_plan *plan, int operand) {
    staged_operand *staged = &plan->operands[operand];
    int64_t size = tn_dtype_size(staged->wanted);
    int64_t lane_rows = round_up(plan->group_rows, 64 / tn_dtype_size(plan->operands[0].wanted));
    staged->is_staged |= plan->by_columns;
    if (staged->role == VALUE_PER_ROW) {
        staged->stride = size;
        staged->offset = reserve(&plan->memory, lane_rows * size);
    } else if (plan->by_columns) {
        staged->stride = lane_rows * size;
        staged->offset = reserve(&plan->memory, plan->length * staged->stride);
    } else if (staged->is_staged) {
        bool is_shared = plan->rows.axes[0].stride[operand] == 0;
        staged->stride = is_shared ? 0 : plan->length * size;
        staged->offset = reserve(&plan->memory, plan->length * size * (is_shared ? 1 : plan->group_rows));
    }
}

uint64_t rows_prepare(const tn_host *host, rows_plan *plan, const rows_problem *problem) {
    const tn_tensor *x = problem->operands[0].tensor;
    int64_t threads = host->threads(host);
    list_rows(&plan->rows, problem);
    plan->length = tn_tensor_count(x) / place_count(&plan->rows, 0);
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
    plan->tasks = split_for_threads(threads, plan->groups_per_run * place_count(&plan->rows, 1),
                                    bytes * (double)problem->cost / MIN_TASK_BYTES);
    return share_memory(&plan->memory, plan->tasks.count, threads);
}
