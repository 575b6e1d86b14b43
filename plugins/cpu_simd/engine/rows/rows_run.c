/* The row engine at run time: it stages each group's operands, and calls the kernel. */
#include "rows.h"

typedef struct rows_job {
    const rows_plan *plan;
    position start;
    group_kernel kernel;
    const void *arguments;
    void *workspace;
    row_mode mode;
} rows_job;

/* Copies and converts a group's rows: an input from its tensor to its buffer, and an output the other way. */
static void copy_rows(const rows_plan *plan, int operand, char *data, char *buffer, int64_t rows) {
    const staged_operand *staged = &plan->operands[operand];
    const tn_loop_axis *line = &staged->elements.axes[0];
    int64_t size = tn_dtype_size(staged->wanted);
    tile strided = tile_at(data, plan->rows.axes[0].stride[operand], line->stride[0]);
    tile dense = tile_at(buffer, staged->stride, size);
    if (plan->by_columns)
        dense = transposed(dense);
    if (staged->stride == 0)
        rows = 1; /* A broadcast input has the same row throughout the group. */

    for (int64_t i = 0, count = tn_loop_count(&staged->elements, 1); i < count; i++) {
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&staged->elements, 1, i, offsets);
        strided.data = data + offsets[0];
        typed_tile in_tensor = typed(strided, staged->given);
        typed_tile in_buffer = typed(tile_from(dense, 0, offsets[1]), staged->wanted);
        if (staged->role == ROW_INPUT)
            tile_convert(in_buffer, in_tensor, rows, line->length);
        else
            tile_convert(in_tensor, in_buffer, rows, line->length);
    }
}

/* Which rows an input's buffer holds, so that a broadcast input, such as a norm's scale, is staged only
 * once. */
typedef struct staged_rows {
    const char *source;
    int64_t rows;
} staged_rows;

static void stage_input(const rows_plan *plan, int operand, staged_rows *held, staged_rows wanted,
                        char *buffer) {
    if (held->source == wanted.source && held->rows >= wanted.rows)
        return;

    /* By columns, the lanes past the last row must be 0. */
    int64_t stride = plan->operands[operand].stride;
    if (plan->by_columns && wanted.rows * tn_dtype_size(plan->operands[operand].wanted) % VECTOR_BYTES != 0)
        memset(buffer, 0, (size_t)(plan->length * stride));

    copy_rows(plan, operand, (char *)wanted.source, buffer, wanted.rows);
    *held = wanted;
}

static void run_group(const rows_job *job, int64_t index, char *memory, staged_rows held[MAX_OPERANDS]) {
    const rows_plan *plan = job->plan;
    const strided_axis *run = &plan->rows.axes[0];
    int64_t first = index % plan->groups_per_run * plan->group_rows;
    position place =
        advanced(advanced_to(job->start, &plan->rows, 1, index / plan->groups_per_run), run, first);
    row_group group = {.by_columns = plan->by_columns,
                       .rows = min(plan->group_rows, run->length - first),
                       .length = plan->length,
                       .scratch = (char *)((uintptr_t)memory + (uintptr_t)plan->scratch_offset),
                       .mode = job->mode};

    /* Point the kernel at each tensor or its buffer, and fill the inputs' buffers. */
    for (int i = 0; i < MAX_OPERANDS; i++) {
        const staged_operand *staged = &plan->operands[i];
        group.operands[i] = (row_view){.data = place.at[i], .stride = run->stride[i]};
        if (staged->is_staged)
            group.operands[i] = (row_view){.data = memory + staged->offset, .stride = staged->stride};
        if (staged->is_staged && staged->role == ROW_INPUT)
            stage_input(plan, i, &held[i], (staged_rows){place.at[i], group.rows}, group.operands[i].data);
    }

    job->kernel(&group, job->arguments);

    /* Copy the staged outputs back. */
    for (int i = 0; i < MAX_OPERANDS; i++) {
        const staged_operand *staged = &plan->operands[i];
        if (staged->role == VALUE_PER_ROW)
            tile_convert(typed(tile_at(place.at[i], 0, run->stride[i]), staged->given),
                         typed_rows(group.operands[i], staged->wanted), 1, group.rows);
        else if (staged->is_staged && staged->role == ROW_OUTPUT)
            copy_rows(plan, i, place.at[i], group.operands[i].data, group.rows);
    }
}

static void run_task(void *argument, int64_t task, int32_t worker) {
    const rows_job *job = argument;
    char *memory = memory_of_task(&job->plan->memory, job->workspace, task, worker);
    staged_rows held[MAX_OPERANDS] = {0};
    for (piece_range groups = pieces_of_task(job->plan->tasks, task); groups.first < groups.end;
         groups.first++)
        run_group(job, groups.first, memory, held);

    if (job->mode & STREAMING)
        store_fence();
}

void rows_run(const tn_call *call, const rows_plan *plan, const row_operand operands[MAX_OPERANDS],
              group_kernel kernel, const void *arguments) {
    rows_job job = {.plan = plan, .kernel = kernel, .arguments = arguments, .workspace = call->workspace};
    for (int i = 0; i < MAX_OPERANDS; i++)
        job.start.at[i] = operands[i].tensor ? operands[i].tensor->data : NULL;

    /* No streaming in place, where the output's cache lines have just been read. */
    if (job.start.at[0] != job.start.at[1])
        job.mode = plan->mode;
    run_tasks(call->host, plan->tasks.count, run_task, &job);
}
