/* conv, max_pool and average_pool: choosing the path. */
#include "conv.h"

static void describe(const tn_call *call, tap_fold fold, window_plan *plan) {
    const tn_tensor *x = call->inputs[X], *y = call->outputs[0];
    bool is_conv = fold == WEIGHTED_SUM;
    plan->fold = fold;
    plan->window = tn_window_of(call);
    plan->x = tn_image_strides_of(x, x->rank);
    plan->y = tn_image_strides_of(y, y->rank);
    plan->residual = tn_image_strides_of(is_conv ? call->inputs[RESIDUAL] : NULL, y->rank);
    plan->dtype = x->dtype;
    plan->working = working_dtype(x->dtype);
    plan->size = tn_dtype_size(plan->working);
    plan->images = x->shape[0];
    plan->groups = is_conv ? call->params[TN_CONV_GROUPS].i : x->shape[1];
    plan->group_channels = x->shape[1] / plan->groups;
    plan->group_filters = y->shape[1] / plan->groups;
}

/* Each path wants to fill its lanes, and not to transpose. */
static bool prefers_planes(const window_plan *plan, bool is_depthwise) {
    int64_t lanes = VECTOR_BYTES / plan->size, windows = plan->window.width.windows;
    if (!fits_planes(plan))
        return false;
    if (!is_depthwise && reads_patches_in_place(plan))
        return false;
    if (!is_depthwise)
        return 2 * plan->group_filters <= lanes && windows > plan->group_filters;
    if (plan->x.channel == tn_dtype_size(plan->dtype))
        return 2 * plan->groups < lanes && windows > plan->groups;
    return windows >= min(2 * lanes, plan->groups);
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared, tap_fold fold) {
    window_plan *NEW_PLAN(plan, call, prepared);
    describe(call, fold, plan);
    bool is_depthwise = plan->group_channels == 0 || (plan->group_channels == 1 && plan->group_filters == 1);
    if (!is_depthwise && suits_planar_product(plan)) {
        prepared->workspace_size = prepare_planar_product(call, plan);
        return TN_OK;
    }
    if (prefers_planes(plan, is_depthwise)) {
        prepared->workspace_size = prepare_by_planes(call, plan);
        return TN_OK;
    }
    tn_status status =
        fold == WEIGHTED_SUM
            ? use_filter_panels(call, prepared, is_depthwise ? 1 : plan->groups, &plan->filters)
            : TN_OK;
    prepared->workspace_size = is_depthwise ? prepare_by_channels(call, plan) : prepare_patches(call, plan);
    return status;
}

static tn_status prepare_conv(const tn_call *call, tn_prepared *prepared) {
    return prepare(call, prepared, WEIGHTED_SUM);
}

static tn_status prepare_max_pool(const tn_call *call, tn_prepared *prepared) {
    return prepare(call, prepared, MAXIMUM);
}

static tn_status prepare_average_pool(const tn_call *call, tn_prepared *prepared) {
    return prepare(call, prepared, PLAIN_SUM);
}

static tn_status run(const tn_call *call) {
    const window_plan *plan = call->plan;
    plan->run(call);
    return TN_OK;
}

SIMD_KERNEL_OF_VERSION(conv, 2, prepare_conv, run, TN_FLOATS);
SIMD_KERNEL(max_pool, prepare_max_pool, run, TN_I8, TN_U8, TN_FLOATS);
SIMD_KERNEL(average_pool, prepare_average_pool, run, TN_FLOATS);
