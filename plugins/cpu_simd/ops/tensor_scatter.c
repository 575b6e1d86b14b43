/* tensor_scatter. A cache is a stack of matrices with a row for each position, and each matrix takes one or
 * two tile copies. In place, only the new rows are touched. */
#include "../engine/tile.h"

enum { PAST_CACHE, UPDATE, WRITE_INDICES };
enum { IN_PRESENT, IN_PAST, IN_UPDATE }; /* The operands of the loop. */

/* The loop has every axis but those of the batch and the sequence. Its innermost axis gives the columns. */
typedef struct scatter_plan {
    tn_loop loop;
    int64_t matrices; /* In each batch item. */
    task_split in_place, with_copy;
} scatter_plan;

typedef struct scatter_job {
    const tn_call *call;
    task_split tasks;
} scatter_job;

static int64_t stride_of(const tn_tensor *tensor, int64_t axis) {
    return tensor->strides[axis] * tn_dtype_size(tensor->dtype);
}

static void scatter_matrix(const tn_call *call, int64_t index) {
    const scatter_plan *plan = call->plan;
    const tn_tensor *operands[] = {call->outputs[0], call->inputs[PAST_CACHE], call->inputs[UPDATE]};
    const tn_tensor *indices = call->inputs[WRITE_INDICES];
    const int64_t axis = call->params[TN_SCATTER_AXIS].i, item = index / plan->matrices;
    const int64_t capacity = operands[IN_PAST]->shape[axis], rows = operands[IN_UPDATE]->shape[axis];
    const int64_t columns = plan->loop.axes[0].length, size = tn_dtype_size(operands[IN_PAST]->dtype);

    tile matrices[IN_UPDATE + 1];
    int64_t offsets[TN_LOOP_OPERANDS];
    tn_loop_offsets(&plan->loop, 1, index % plan->matrices, offsets);
    for (int i = IN_PRESENT; i <= (rows > 0 ? IN_UPDATE : IN_PAST); i++)
        matrices[i] = tile_at((char *)operands[i]->data + item * stride_of(operands[i], 0) + offsets[i],
                              stride_of(operands[i], axis), plan->loop.axes[0].stride[i]);

    if (matrices[IN_PRESENT].data != matrices[IN_PAST].data)
        tile_copy(matrices[IN_PRESENT], matrices[IN_PAST], capacity, columns, size);
    if (rows == 0)
        return;

    /* Only a circular cache has rows that wrap. */
    int64_t start = indices ? tn_load_integer(tn_element_at(indices, item), indices->dtype) % capacity : 0;
    int64_t before_end = min(rows, capacity - start);
    tile_copy(tile_from(matrices[IN_PRESENT], start, 0), matrices[IN_UPDATE], before_end, columns, size);
    if (before_end < rows)
        tile_copy(matrices[IN_PRESENT], tile_from(matrices[IN_UPDATE], before_end, 0), rows - before_end,
                  columns, size);
}

static void run_task(void *argument, int64_t task, UNUSED int32_t worker) {
    const scatter_job *job = argument;
    for (piece_range matrices = pieces_of_task(job->tasks, task); matrices.first < matrices.end;
         matrices.first++)
        scatter_matrix(job->call, matrices.first);
}

static task_split tasks_to_copy(const tn_call *call, const scatter_plan *plan, const tn_tensor *copied) {
    enum { BYTES_PER_TASK = 32 << 10 }; /* So many repay waking a thread. */
    double bytes = (double)(tn_tensor_count(copied) * tn_dtype_size(copied->dtype));
    return split_tasks(call->host, copied->shape[0] * plan->matrices, bytes / BYTES_PER_TASK);
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    scatter_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return out_of_memory(call);

    const tn_tensor *past = call->inputs[PAST_CACHE], *update = call->inputs[UPDATE];
    for (int32_t axis = past->rank - 1; axis > 0; axis--)
        if (axis != call->params[TN_SCATTER_AXIS].i)
            tn_loop_add(&plan->loop, past->shape[axis], stride_of(call->outputs[0], axis),
                        stride_of(past, axis), stride_of(update, axis), 0);
    tn_loop_merge(&plan->loop);

    plan->matrices = tn_loop_count(&plan->loop, 1);
    plan->in_place = tasks_to_copy(call, plan, update);
    plan->with_copy = tasks_to_copy(call, plan, past);
    return TN_OK;
}

static tn_status run(const tn_call *call) {
    const scatter_plan *plan = call->plan;
    bool is_in_place = call->outputs[0]->data == call->inputs[PAST_CACHE]->data;
    scatter_job job = {.call = call, .tasks = is_in_place ? plan->in_place : plan->with_copy};
    run_tasks(call->host, job.tasks.count, run_task, &job);
    return TN_OK;
}

SIMD_KERNEL(tensor_scatter, prepare, run, EVERY_DTYPE);
