/* Plans eigvals, and shares the batch among the threads. solver.h outlines the algorithm. */
#include "solver.h"

enum {
    TASK_WORK = 20000, /* Roughly the multiplications that repay a task. */
    MAX_ORDER = 1 << 20,
    /* Empty lanes cost as much as full lanes, so from this order on, a matrix or two go faster in large.c. */
    MIN_ORDER_ALONE = 12,
};

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    const tn_tensor *x = call->inputs[0];
    eigvals_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return out_of_memory(call);

    tn_eigvals_batch_of(call, &plan->batch);
    int64_t n = plan->batch.n;
    if (n > MAX_ORDER)
        return tn_fail(call->host, TN_UNSUPPORTED, "n is %lld, and the limit is 2^20", (long long)n);

    plan->is_complex = tn_dtype_is_complex(x->dtype);
    plan->part_dtype = tn_dtype_real(x->dtype);
    if (n > MAX_ORDER_IN_LANES || (n >= MIN_ORDER_ALONE && plan->batch.matrices <= 2))
        eigvals_use_large(plan);
    else if (plan->part_dtype == TN_F32)
        eigvals_use_f32_lanes(plan);
    else
        eigvals_use_f64_lanes(plan);

    /* A group is a matrix in each lane. Its work is an estimate, cubic in n. */
    int64_t group_work = 10 * n * n * (n / 4 + 5) + 1;
    plan->groups_per_task = divide_up(TASK_WORK, group_work);
    plan->worker_bytes = round_up(plan->worker_bytes + 1, CACHE_LINE);
    int64_t tasks = divide_up(plan->batch.matrices, plan->lanes * plan->groups_per_task);
    prepared->workspace_size = (uint64_t)(plan->worker_bytes * min(tasks, call->host->threads(call->host)));
    return TN_OK;
}

typedef struct eigvals_job {
    const tn_call *call;
    int64_t next_matrix;
    uint64_t first_failure;
} eigvals_job;

/* A task has a part of the workspace, and claims matrices from a shared counter until none is left, since the
 * number of sweeps varies from matrix to matrix. */
static void solve_task(void *argument, int64_t task, UNUSED int32_t worker) {
    eigvals_job *job = argument;
    const eigvals_plan *plan = job->call->plan;
    void *memory = (char *)job->call->workspace + task * plan->worker_bytes;
    int64_t per_claim = plan->lanes * plan->groups_per_task;

    for (;;) {
        int64_t start = __atomic_fetch_add(&job->next_matrix, per_claim, __ATOMIC_RELAXED);
        if (start >= plan->batch.matrices)
            return;
        int64_t end = min(start + per_claim, plan->batch.matrices);
        for (int64_t first = start; first < end; first += plan->lanes)
            plan->solve(job->call, first, min(plan->lanes, end - first), memory, &job->first_failure);
    }
}

static tn_status run(const tn_call *call) {
    const eigvals_plan *plan = call->plan;
    eigvals_job job = {.call = call, .first_failure = TN_EIGVALS_NO_FAILURE};
    int64_t tasks = divide_up(plan->batch.matrices, plan->lanes * plan->groups_per_task);
    run_tasks(call->host, min(tasks, call->host->threads(call->host)), solve_task, &job);
    return tn_eigvals_status(call, job.first_failure);
}

SIMD_KERNEL(eigvals, prepare, run, TN_F32, TN_F64, TN_COMPLEXES);
