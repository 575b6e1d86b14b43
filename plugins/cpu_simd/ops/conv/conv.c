/* Choosing the path of a conv. Each path wants to fill its lanes, and not to transpose. */
#include "conv.h"

/* gemm_nchw packs the filters again for each block, so they must be few or shallow. */
static bool prefers_gemm_nchw(const conv_plan *plan) {
    enum { FEW_FILTERS = 32, SHORT_K = 80, MIN_PIXELS = 64 };
    const window_shape *shape = &plan->shape;
    int64_t height = shape->window.height.windows;
    int64_t width = shape->window.width.windows;

    bool y_has_planes =
        shape->y.column == tn_dtype_size(shape->dtype) && output_rows_join(plan, height, width);
    if (!y_has_planes || height * width < MIN_PIXELS)
        return false;

    bool x_is_nhwc =
        shape->group_channels > 1 && tn_magnitude(shape->x.channel) < tn_magnitude(shape->x.column);
    if (x_is_nhwc)
        return false;
    return shape->group_filters <= FEW_FILTERS || window_depth(shape) <= SHORT_K;
}

/* Where gemm_nhwc would have to copy the patches, and then fill at most half of its lanes. */
static bool prefers_direct_nchw(const window_shape *shape) {
    if (!nchw_fits(shape) || igemm_applies(shape))
        return false;

    int64_t lanes = VECTOR_BYTES / shape->size;
    return 2 * shape->group_filters <= lanes && shape->window.width.windows > shape->group_filters;
}

/* With few channels, gathering the patches would cost what fixed point saves. */
const gemm_kernel *fixed_conv_kernel(const tn_call *call, tn_prepared *prepared, const window_shape *shape,
                                     bool repays_packing) {
    if (!repays_packing || min(shape->group_channels, shape->group_filters) < MIN_FIXED_SIDE)
        return NULL;
    return fixed_kernel_for(call, prepared, shape->dtype);
}

static tn_status prepare_depthwise(const tn_call *call, tn_prepared *prepared, conv_plan *plan) {
    if (nchw_suits_depthwise(&plan->shape)) {
        prepared->workspace_size = prepare_direct_nchw(call, plan);
        return TN_OK;
    }

    /* The filters of all groups lie side by side, as the columns of a single B. */
    tn_status status = use_filter_panels(call, prepared, 1, &plan->filters);
    prepared->workspace_size = prepare_depthwise_nhwc(call, plan);
    return status;
}

static tn_status prepare_dense(const tn_call *call, tn_prepared *prepared, conv_plan *plan) {
    int64_t tile_side = choose_winograd_tile(&plan->shape, tn_input_is_constant(prepared, W));
    if (tile_side > 0)
        return prepare_winograd(call, prepared, plan, tile_side);

    int64_t pixels = plan->shape.window.height.windows * plan->shape.window.width.windows;
    bool repays_packing = tn_input_is_constant(prepared, W) || pixels >= MIN_ROWS_TO_PACK;
    const gemm_kernel *fixed = fixed_conv_kernel(call, prepared, &plan->shape, repays_packing);
    if (fixed)
        return prepare_fixed_nhwc(call, prepared, plan, fixed);

    if (prefers_gemm_nchw(plan)) {
        prepared->workspace_size = prepare_gemm_nchw(call, plan);
        return TN_OK;
    }
    if (prefers_direct_nchw(&plan->shape)) {
        prepared->workspace_size = prepare_direct_nchw(call, plan);
        return TN_OK;
    }

    tn_status status = use_filter_panels(call, prepared, plan->shape.groups, &plan->filters);
    prepared->workspace_size = prepare_gemm_nhwc(call, plan);
    return status;
}

static tn_status prepare_sliding(const tn_call *call, tn_prepared *prepared, conv_plan *plan) {
    tn_status status = use_filter_panels(call, prepared, 1, &plan->filters);
    prepared->workspace_size = prepare_depthwise_sliding(call, plan);
    return status;
}

static conv_plan *start_plan(const tn_call *call, tn_prepared *prepared, uint32_t bias_input) {
    conv_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (plan)
        *plan = (conv_plan){.shape = window_shape_of(call, call->params[TN_CONV_GROUPS].i),
                            .bias_input = bias_input,
                            .residual =
                                tn_image_strides_of(call->inputs[bias_input + 1], call->outputs[0]->rank)};
    return plan;
}

static tn_status prepare_conv_integer(const tn_call *call, tn_prepared *prepared) {
    conv_plan *plan = start_plan(call, prepared, INTEGER_BIAS);
    if (!plan)
        return out_of_memory(call);
    return sliding_applies(&plan->shape) ? prepare_sliding(call, prepared, plan)
                                         : prepare_dense_integer(call, prepared, plan);
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    conv_plan *plan = start_plan(call, prepared, BIAS);
    if (!plan)
        return out_of_memory(call);
    if (sliding_applies(&plan->shape))
        return prepare_sliding(call, prepared, plan);

    /* A gemm needs a k, so an x without channels goes the depthwise way, where its windows have no taps. */
    const window_shape *shape = &plan->shape;
    bool is_depthwise = shape->group_channels == 1 && shape->group_filters == 1;
    if (is_depthwise || shape->group_channels == 0)
        return prepare_depthwise(call, prepared, plan);
    return prepare_dense(call, prepared, plan);
}

static tn_status run(const tn_call *call) {
    const conv_plan *plan = call->plan;
    plan->run(call);
    return TN_OK;
}

SIMD_KERNEL_OF_VERSION(conv, 3, prepare, run, TN_FLOATS);
SIMD_KERNEL(conv_integer, prepare_conv_integer, run, TN_U8, TN_I8);
