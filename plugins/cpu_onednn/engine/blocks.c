#include "blocks.h"

static int64_t buffer_bytes(int64_t floats) {
    return whole_cache_lines(floats * (int64_t)sizeof(float));
}

static int64_t worker_bytes(const block_plan *blocks) {
    return buffer_bytes(blocks->x_floats) + buffer_bytes(blocks->y_floats) + blocks->primitive.scratch_bytes;
}

uint64_t blocks_workspace(const tn_call *call, const block_plan *blocks) {
    int32_t workers = blocks->count > 1 ? call->host->threads(call->host) : 1;
    return (uint64_t)(blocks->shared_bytes + workers * worker_bytes(blocks));
}

typedef struct block_job {
    const tn_call *call;
    const block_plan *blocks;
    block_fn run;
    _Atomic dnnl_status_t status;
} block_job;

static void run_block(void *state, int64_t index, int32_t worker) {
    block_job *job = state;
    const block_plan *blocks = job->blocks;
    char *x = (char *)job->call->workspace + blocks->shared_bytes + worker * worker_bytes(blocks);
    char *y = x + buffer_bytes(blocks->x_floats);
    block_buffers buffers = {.x = (float *)x, .y = (float *)y, .scratch = y + buffer_bytes(blocks->y_floats)};

    dnnl_status_t status = job->run(job->call, index, &buffers);
    if (status != dnnl_success)
        job->status = status;
}

dnnl_status_t blocks_run(const tn_call *call, const block_plan *blocks, block_fn run) {
    block_job job = {.call = call, .blocks = blocks, .run = run, .status = dnnl_success};
    if (blocks->count == 1)
        run_block(&job, 0, 0);
    else
        call->host->parallel_for(call->host, blocks->count, run_block, &job);
    return job.status;
}
