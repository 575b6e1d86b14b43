/* Lowering of the reductions. */
#include "onnx_op.h"

/* op(x) over the node's axes. As in ONNX Runtime, an axis may be named twice, and a scalar ignores the
 * axes. */
static node *reduced(lowering *ctx, const char *op, node *x) {
    uint32_t named = x->shape.rank ? axis_bits(list_argument(ctx, "axes", 1), x->shape.rank) : 0;
    uint32_t count = 0;
    int64_t axes[TN_MAX_RANK];
    for (int32_t axis = 0; axis < x->shape.rank; axis++)
        if (has_bit(named, axis))
            axes[count++] = axis;

    return call(ctx->tracer,
                OP_WITH(op, {"axes", count ? tn_list(axes, count) : tn_none()},
                        {"keepdims", attribute_value(ctx->source, "keepdims")},
                        {"noop_with_empty_axes", attribute_value(ctx->source, "noop_with_empty_axes")}),
                NODES(x));
}

static node *lower_reduce(lowering *ctx) {
    return reduced(ctx, ctx->source->op->kernels[0], ctx->inputs[0]);
}

static node *lower_reduce_min(lowering *ctx) {
    return unary(ctx->tracer, "neg", reduced(ctx, "reduce_max", unary(ctx->tracer, "neg", ctx->inputs[0])));
}

static node *lower_reduce_l1(lowering *ctx) {
    return reduced(ctx, "reduce_sum", unary(ctx->tracer, "abs", ctx->inputs[0]));
}

static node *lower_reduce_sum_square(lowering *ctx) {
    return reduced(ctx, "reduce_sum", binary(ctx->tracer, "mul", ctx->inputs[0], ctx->inputs[0]));
}

static node *lower_reduce_l2(lowering *ctx) {
    return unary(ctx->tracer, "sqrt", lower_reduce_sum_square(ctx));
}

static node *lower_arg_min(lowering *ctx) {
    return call(ctx->tracer, with_attributes(ctx, "arg_max"),
                NODES(unary(ctx->tracer, "neg", ctx->inputs[0])));
}

#define OVER_AXES .attributes = "axes keepdims noop_with_empty_axes", .shape_inputs = BIT(1)
#define ALONG_AXIS .attributes = "axis keepdims select_last_index"

const onnx_op reduction_ops[] = {
    {"ArgMax", 1, lower_directly, {"arg_max"}, ALONG_AXIS},
    {"ArgMin", 1, lower_arg_min, {"arg_max", "neg"}, ALONG_AXIS, .unsupported_reason = non_float_reason},
    {"CumSum", 11, lower_directly, {"cumsum"}, .attributes = "exclusive reverse", .shape_inputs = BIT(1)},
    {"ReduceL1", 1, lower_reduce_l1, {"reduce_sum", "abs"}, OVER_AXES},
    {"ReduceL2",
     1,
     lower_reduce_l2,
     {"reduce_sum", "mul", "sqrt"},
     OVER_AXES,
     .unsupported_reason = non_float_reason,
     .rounds_repeatedly = always},
    {"ReduceMax", 1, lower_reduce, {"reduce_max"}, OVER_AXES},
    {"ReduceMean", 1, lower_reduce, {"reduce_mean"}, OVER_AXES},
    {"ReduceMin",
     1,
     lower_reduce_min,
     {"reduce_max", "neg"},
     OVER_AXES,
     .unsupported_reason = non_float_reason},
    {"ReduceSum", 1, lower_reduce, {"reduce_sum"}, OVER_AXES},
    {"ReduceSumSquare",
     1,
     lower_reduce_sum_square,
     {"reduce_sum", "mul"},
     OVER_AXES,
     .unsupported_reason = non_float_reason,
     .rounds_repeatedly = always},
    {0},
};
