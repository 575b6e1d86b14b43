/* The general path's callbacks under a gemm in 16-bit fixed point. */
#include "plan.h"

enum { B_INPUT = 1 };

static void run(const tn_call *call) {
    const matmul_plan *plan = call->plan;
    matmul_job job;
    gemm_callbacks callbacks = general_callbacks(call, &job);
    fixed_run(call->host, &plan->fixed, &callbacks, call->inputs[B_INPUT]->data, call->workspace);
}

static tn_status pack(const tn_call *call, UNUSED const tn_form *form, void *memory) {
    const matmul_plan *plan = call->plan;
    matmul_job job;
    gemm_callbacks callbacks = general_callbacks(call, &job);
    fixed_pack_b(call->host, &plan->fixed, &callbacks, memory);
    return TN_OK;
}

tn_status prepare_fixed_point(const tn_call *call, tn_prepared *prepared, matmul_plan *plan) {
    matmul_shape shape = plan->shape;
    if (shape.inner.length < MIN_FIXED_SIDE || shape.columns.length < MIN_FIXED_SIDE)
        return TN_OK;

    /* Only a single matrix is prepacked, since the order of a batch's matrices follows the other operands. */
    fold_batch(&shape, false);
    fold_batch(&shape, true);
    bool is_prepacked = tn_input_is_constant(prepared, B_INPUT) && position_count(&shape.batch, 0) == 1;
    if (!is_prepacked && position_count(&shape.rows, 0) < MIN_ROWS_TO_PACK)
        return TN_OK;

    const gemm_kernel *kernel = fixed_kernel_for(call, prepared, shape.dtypes[B]);
    if (!kernel)
        return TN_OK;

    plan->shape = shape;
    plan->run = run;
    gemm_problem problem = general_problem(plan, GEMM_TILED);
    problem.b_is_prepacked = is_prepacked;
    plan->general.gemm.problem = problem;
    prepared->workspace_size =
        (uint64_t)fixed_prepare(&plan->fixed, &problem, kernel, call->host->threads(call->host));

    tn_form form = {.input = B_INPUT, .name = "columns in fixed point", .pack = pack};
    return fixed_declare(call, prepared, &plan->fixed, form);
}
