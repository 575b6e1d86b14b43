/* Plans eigvals, and shares the batch among the threads. */
#include "solver.h"

/* Roughly the multiplications that repay a task. */
enum { TASK_WORK = 20000 };

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    const tn_tensor *x = call->inputs[0];
    eigvals_plan *NEW_PLAN(made, call, prepared);
    tn_eigvals_batch_of(call, &made->batch);
    int64_t n = made->batch.n;
    if (n > 1 << 20)
        return tn_fail(call->host, TN_UNSUPPORTED, "n is %lld, and the limit is 2^20", (long long)n);
    made->is_complex = tn_dtype_is_complex(x->dtype);
    made->part_dtype = tn_dtype_real(x->dtype);
    /* Empty lanes cost as much as full ones, so from a middling order on, a matrix or two go faster alone. */
    if (n > LARGEST_IN_LANES || (n >= 12 && made->batch.matrices <= 2))
        eigvals_use_large(made);
    else if (made->part_dtype == TN_F32)
        eigvals_use_f32_lanes(made);
    else
        eigvals_use_f64_lanes(made);
    made->groups_per_task = divide_up(TASK_WORK, 10 * n * n * (n / 4 + 5) + 1);
    made->worker_bytes = divide_up(made->worker_bytes + 1, 64) * 64;
    int64_t tasks = divide_up(made->batch.matrices, made->lanes * made->groups_per_task);
    prepared->workspace_size =
        (uint64_t)(made->worker_bytes * lesser(tasks, call->host->threads(call->host)));
    return TN_OK;
}

typedef struct job {
    const tn_call *call;
    int64_t next_matrix;
    uint64_t first_failure;
} job;

/* Each task owns one share of the workspace, and takes matrices until none is left. */
static void solve_share(void *argument, int64_t task, int32_t worker) {
    (void)worker;
    job *shared = argument;
    const eigvals_plan *made = shared->call->plan;
    void *memory = (char *)shared->call->workspace + task * made->worker_bytes;
    int64_t take = made->lanes * made->groups_per_task, first;
    while ((first = __atomic_fetch_add(&shared->next_matrix, take, __ATOMIC_RELAXED)) < made->batch.matrices)
        for (int64_t end = lesser(first + take, made->batch.matrices); first < end; first += made->lanes)
            made->solve(shared->call, first, lesser(made->lanes, end - first), memory,
                        &shared->first_failure);
}

static tn_status run(const tn_call *call) {
    const eigvals_plan *made = call->plan;
    job shared = {.call = call, .first_failure = TN_EIGVALS_NO_FAILURE};
    int64_t tasks = divide_up(made->batch.matrices, made->lanes * made->groups_per_task);
    run_tasks(call->host, lesser(tasks, call->host->threads(call->host)), solve_share, &shared);
    return tn_eigvals_status(call, shared.first_failure);
}

SIMD_KERNEL(eigvals, prepare, run, TN_F32, TN_F64, TN_COMPLEXES);
