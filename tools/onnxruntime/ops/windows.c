/* Lowering of convolution and pooling. */
#include "onnx_op.h"

/* From kernel_shape, or else the declared rank of x or w. -1 if the model gives none of them. */
static int32_t spatial_axes(const onnx_node *candidate) {
    tn_value kernel = attribute_value(candidate, "kernel_shape");
    if (kernel.type == TN_VALUE_LIST)
        return (int32_t)kernel.count;
    for (int32_t i = 0; i < 2; i++)
        if (input_of(candidate, i) && candidate->inputs[i]->rank >= 2)
            return candidate->inputs[i]->rank - 2;
    return -1;
}

const char *unsupported_window_reason(const onnx_node *candidate) {
    if (output_of(candidate, 1))
        return "it has an output of indices";
    if (attribute_is(candidate, "auto_pad", "VALID") && integer_attribute(candidate, "ceil_mode", 0))
        return "ONNX and ONNX Runtime differ on ceil_mode with auto_pad VALID";
    int32_t axes = spatial_axes(candidate);
    return axes == 1 || axes == 2 ? NULL : "it is not known to have one or two spatial axes";
}

bool has_auto_pad(const onnx_node *candidate) {
    return find_attribute(candidate, "auto_pad") && !attribute_is(candidate, "auto_pad", "NOTSET") &&
           !attribute_is(candidate, "auto_pad", "");
}

operation with_window(const lowering *ctx, const char *op) {
    return with_attributes_but(ctx, op, has_auto_pad(ctx->source) ? "pads" : NULL);
}

static node *lower_conv(lowering *ctx) {
    return call(ctx->tracer, with_window(ctx, ctx->source->op->kernels[0]),
                (node_list){ctx->inputs, ctx->source->input_count});
}

/* One spatial axis of a pool. */
typedef struct pooled_axis {
    int64_t taps, stride;
    bool is_empty;
} pooled_axis;

/* ONNX Runtime lets a window be longer than the padded input. With an excess of less than one stride there is
 * one window, which is cut short. With less than two strides there is no window. Returns the taps and the
 * stride that give this result with Tenon's operator. */
static pooled_axis fitted_axis(const onnx_node *pool, uint32_t axis, uint32_t axes, dim length) {
    pooled_axis given = {entry_of(pool, "kernel_shape", axis, 1), entry_of(pool, "strides", axis, 1), false};
    int64_t dilation = entry_of(pool, "dilations", axis, 1);

    __int128 pads = 0;
    if (!has_auto_pad(pool))
        pads = (__int128)entry_of(pool, "pads", axis, 0) + entry_of(pool, "pads", axes + axis, 0);
    else if (!attribute_is(pool, "auto_pad", "VALID"))
        return given;

    /* Only a length that is shorter than the window is specialised. */
    __int128 needed = ((__int128)given.taps - 1) * dilation + 1 - pads;
    if (needed <= 0 || (needed <= INT64_MAX && !dim_less(length, fixed((int64_t)needed))))
        return given;

    __int128 padded = specialize(length) + pads;
    __int128 excess = needed + pads - padded;
    if (excess >= 2 * (__int128)given.stride || padded < 1 || dilation < 1)
        return given;
    return (pooled_axis){(int64_t)((padded - 1) / dilation + 1), (int64_t)padded, excess >= given.stride};
}

static node *lower_pool(lowering *ctx) {
    const onnx_node *pool = ctx->source;
    node *x = ctx->inputs[0];
    uint32_t axes = attribute_value(pool, "kernel_shape").count;
    tn_value given_strides = attribute_value(pool, "strides");
    if (x->shape.rank != (int32_t)axes + 2 || (given_strides.count != 0 && given_strides.count != axes))
        return lower_directly(ctx); /* The operator reports the error. */

    int64_t taps[TN_MAX_RANK], strides[TN_MAX_RANK];
    bool has_no_window[TN_MAX_RANK];
    for (uint32_t axis = 0; axis < axes; axis++) {
        pooled_axis fitted = fitted_axis(pool, axis, axes, x->shape.axes[axis + 2]);
        taps[axis] = fitted.taps;
        strides[axis] = fitted.stride;
        has_no_window[axis] = fitted.is_empty;
    }

    operation op = OP_WITH(
        pool->op->kernels[0], {"kernel_shape", tn_list(taps, axes)}, {"strides", tn_list(strides, axes)},
        {"auto_pad", has_auto_pad(pool) ? attribute_value(pool, "auto_pad") : tn_none()},
        {"pads", has_auto_pad(pool) ? tn_none() : attribute_value(pool, "pads")},
        {"dilations", attribute_value(pool, "dilations")}, {"ceil_mode", attribute_value(pool, "ceil_mode")},
        {"count_include_pad", attribute_value(pool, "count_include_pad")});
    node *y = call(ctx->tracer, op, NODES(x));

    for (uint32_t axis = 0; axis < axes; axis++)
        if (has_no_window[axis])
            y = narrowed(ctx->tracer, y, (int32_t)axis + 2, fixed(0), fixed(0));
    return y;
}

/* A reduction over the spatial axes. */
static node *lower_global_pool(lowering *ctx) {
    int64_t axes[TN_MAX_RANK];
    uint32_t count = 0;
    for (int32_t axis = 2; axis < ctx->inputs[0]->shape.rank; axis++)
        axes[count++] = axis;
    return call(ctx->tracer,
                OP_WITH(ctx->source->op->kernels[0], {"axes", tn_list(axes, count)},
                        {"noop_with_empty_axes", tn_bool(1)}),
                NODES(ctx->inputs[0]));
}

node *lower_as_pool(const lowering *ctx, const char *type, node *x) {
    onnx_node plain = *ctx->source;
    plain.op = find_onnx_op("", type);
    plain.input_count = 1;
    return plain.op->lower(
        &(lowering){.tracer = ctx->tracer, .source = &plain, .inputs = &x, .outputs = ctx->outputs});
}

#define WINDOWS_WITH(more)                                                                                   \
    .attributes = "auto_pad dilations kernel_shape pads strides " more,                                      \
    .unsupported_reason = unsupported_window_reason

const onnx_op window_ops[] = {
    {"AveragePool", 1, lower_pool, {"average_pool"}, WINDOWS_WITH("ceil_mode count_include_pad")},
    {"Conv", 1, lower_conv, {"conv"}, WINDOWS_WITH("group")},
    {"ConvInteger", 10, lower_conv, {"conv_integer"}, WINDOWS_WITH("group")},
    {"ConvTranspose",
     1,
     lower_conv_transpose,
     {"conv", "pad"},
     WINDOWS_WITH("group output_padding output_shape")},
    {"GlobalAveragePool", 1, lower_global_pool, .kernels = {"reduce_mean"}},
    {"GlobalMaxPool", 1, lower_global_pool, .kernels = {"reduce_max"}},
    {"MaxPool", 1, lower_pool, {"max_pool"}, WINDOWS_WITH("ceil_mode storage_order")},
    {0},
};
