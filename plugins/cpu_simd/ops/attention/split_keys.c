/* Attention for decoding, where a few key heads have one band of rows each, and a long cache. Each block of
 * each head's keys is a piece of work, and leaves its partials in the workspace. The caller's thread merges
 * them. */
#include "chunk.h"

typedef struct split_job {
    const tn_call *call;
    int64_t first_block, blocks; /* Those that any head needs. */
    task_split tasks;
    task_memory memory;
} split_job;

static int64_t kv_head_count(const tn_call *call) {
    return call->inputs[K]->shape[BATCH] * call->inputs[K]->shape[HEADS];
}

static row_view partials_of_block(const split_job *job, int64_t kv_head, int64_t block) {
    const attention_plan *plan = job->call->plan;
    row_view all = {.data = (char *)job->call->workspace + plan->split_offset,
                    .stride = partial_stride(plan)};
    return from_row(all, (kv_head * job->blocks + block - job->first_block) * plan->chunk_rows);
}

/* The blocks with keys that the chunk may see. */
static tn_range blocks_in_sight(const row_chunk *chunk) {
    tn_range sight = keys_in_sight(chunk, 0, chunk->rows);
    if (sight.first >= sight.end)
        return (tn_range){0, 0};
    return (tn_range){sight.first / KEY_BLOCK, divide_up(sight.end, KEY_BLOCK)};
}

static void run_task(void *argument, int64_t task, int32_t worker) {
    const split_job *job = argument;
    const attention_plan *plan = job->call->plan;
    char *memory = memory_of_task(&job->memory, job->call->workspace, task, worker);

    for (piece_range pieces = pieces_of_task(job->tasks, task); pieces.first < pieces.end; pieces.first++) {
        int64_t kv_head = pieces.first / job->blocks;
        int64_t index = job->first_block + pieces.first % job->blocks;
        row_chunk chunk = chunk_at(job->call, memory, kv_head, 0);
        write_present(&chunk, index * KEY_BLOCK, min((index + 1) * KEY_BLOCK, plan->total_keys));

        tn_range needed = blocks_in_sight(&chunk);
        if (index < needed.first || index >= needed.end)
            continue;
        load_queries(&chunk);
        key_block block = pack_key_block(&chunk, index * KEY_BLOCK, keys_in_sight(&chunk, 0, chunk.rows).end);
        attend_band(&chunk, &block, 0, chunk.rows, block.count, partials_of_block(job, kv_head, index));
    }
}

static void merge_blocks(const split_job *job, int64_t kv_head) {
    const attention_plan *plan = job->call->plan;
    row_chunk chunk = chunk_at(job->call, job->call->workspace, kv_head, 0);
    tn_range needed = blocks_in_sight(&chunk);
    if (needed.first < needed.end)
        chunk.partials = partials_of_block(job, kv_head, needed.first);
    else
        memset(chunk.partials.data, 0, (size_t)(chunk.rows * chunk.partials.stride));

    for (int64_t block = needed.first + 1; block < needed.end; block++)
        plan->kernels->merge(chunk.partials, partials_of_block(job, kv_head, block), chunk.rows,
                             plan->value_dim);
    finish_chunk(&chunk);
}

/* The lengths are data, so the work is divided in each run. */
static void divide_work(split_job *job) {
    const tn_call *call = job->call;
    const attention_plan *plan = call->plan;
    tn_range keys = {plan->total_keys, 0};
    for (int64_t kv_head = 0; kv_head < kv_head_count(call); kv_head += call->inputs[K]->shape[HEADS]) {
        row_chunk chunk = chunk_at(call, call->workspace, kv_head, 0);
        tn_range sight = keys_in_sight(&chunk, 0, chunk.rows);
        keys = (tn_range){min(keys.first, sight.first), max(keys.end, sight.end)};
    }

    /* The outputs present_key and present_value need every block. */
    if (call->outputs[K] || call->outputs[V] || keys.first >= keys.end)
        keys = (tn_range){0, plan->total_keys};

    job->first_block = keys.first / KEY_BLOCK;
    job->blocks = divide_up(keys.end, KEY_BLOCK) - job->first_block;
    job->tasks = split_for_threads(plan->memory.parts, kv_head_count(call) * job->blocks,
                                   attention_work(plan, kv_head_count(call), keys.end - keys.first));

    /* The blocks differ in length, so a thread takes one at a time. */
    if (job->tasks.threads > 1)
        job->tasks.count = job->tasks.pieces;
    job->memory = plan->memory;
    job->memory.by_task = job->tasks.count <= plan->memory.parts;
}

void attend_by_key_blocks(const tn_call *call) {
    split_job job = {.call = call};
    divide_work(&job);
    run_tasks(call->host, job.tasks.count, run_task, &job);

    for (int64_t kv_head = 0; kv_head < kv_head_count(call); kv_head++)
        merge_blocks(&job, kv_head);
}
