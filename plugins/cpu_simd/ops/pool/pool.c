/* Choosing the path of a pool. */
#include "pool.h"

static tn_status prepare(const tn_call *call, tn_prepared *prepared, bool is_average) {
    pool_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return out_of_memory(call);

    const tn_tensor *x = call->inputs[0];
    const tap_kernel_table *kernels = FOR_DTYPE(tap_kernels, x->dtype);
    plan->shape = window_shape_of(call, x->shape[1]);
    plan->reduce = is_average ? kernels->sum : kernels->maximum;
    plan->is_average = is_average;
    plan->counts_pads = is_average && call->params[TN_AVERAGE_POOL_COUNT_PADS].i;

    if (nchw_suits_depthwise(&plan->shape))
        prepared->workspace_size = prepare_pool_nchw(call, plan);
    else
        prepared->workspace_size = prepare_pool_nhwc(call, plan);
    return TN_OK;
}

static tn_status prepare_max_pool(const tn_call *call, tn_prepared *prepared) {
    return prepare(call, prepared, false);
}

static tn_status prepare_average_pool(const tn_call *call, tn_prepared *prepared) {
    return prepare(call, prepared, true);
}

static tn_status run(const tn_call *call) {
    const pool_plan *plan = call->plan;
    plan->run(call);
    return TN_OK;
}

SIMD_KERNEL(max_pool, prepare_max_pool, run, TN_I8, TN_U8, TN_FLOATS);
SIMD_KERNEL(average_pool, prepare_average_pool, run, TN_FLOATS);
