#include "onnx_op.h"

/* ONNX Runtime lets an axis be named twice, and a scalar have any. */
static term *reduced(site *at, const char *op, term *x) {
    uint32_t named = x->shape.rank ? axis_bits(list_argument(at, "axes", 1), x->shape.rank) : 0, count = 0;
    int64_t axes[TN_MAX_RANK];
    for (int32_t axis = 0; axis < x->shape.rank; axis++)
        if (has_bit(named, axis))
            axes[count++] = axis;
    return call(at->tracer,
                WITH(op, {"axes", count ? tn_list(axes, count) : tn_none()},
                     {"keepdims", attribute_value(at->node, "keepdims")},
                     {"noop_with_empty_axes", attribute_value(at->node, "noop_with_empty_axes")}),
                TERMS(x));
}

static term *trace_reduce(site *at) {
    return reduced(at, at->node->op->kernels[0], at->inputs[0]);
}

static term *trace_reduce_min(site *at) {
    return unary(at->tracer, "neg", reduced(at, "reduce_max", unary(at->tracer, "neg", at->inputs[0])));
}

static term *trace_reduce_l1(site *at) {
    return reduced(at, "reduce_sum", unary(at->tracer, "abs", at->inputs[0]));
}

static term *trace_reduce_sum_square(site *at) {
    return reduced(at, "reduce_sum", binary(at->tracer, "mul", at->inputs[0], at->inputs[0]));
}

static term *trace_reduce_l2(site *at) {
    return unary(at->tracer, "sqrt", trace_reduce_sum_square(at));
}

static term *trace_arg_min(site *at) {
    return call(at->tracer, with_attributes(at, "arg_max"), TERMS(unary(at->tracer, "neg", at->inputs[0])));
}

#define OVER_AXES .attributes = "axes keepdims noop_with_empty_axes", .shape_inputs = BIT(1)
#define ALONG_AXIS .attributes = "axis keepdims select_last_index"

const onnx_op reduction_ops[] = {
    {"ArgMax", 1, trace_directly, {"arg_max"}, ALONG_AXIS},
    {"ArgMin", 1, trace_arg_min, {"arg_max", "neg"}, ALONG_AXIS, .objection = unless_float},
    {"CumSum", 11, trace_directly, {"cumsum"}, .attributes = "exclusive reverse", .shape_inputs = BIT(1)},
    {"ReduceL1", 1, trace_reduce_l1, {"reduce_sum", "abs"}, OVER_AXES},
    {"ReduceL2",
     1,
     trace_reduce_l2,
     {"reduce_sum", "mul", "sqrt"},
     OVER_AXES,
     .objection = unless_float,
     .rounds_often = always},
    {"ReduceMax", 1, trace_reduce, {"reduce_max"}, OVER_AXES},
    {"ReduceMean", 1, trace_reduce, {"reduce_mean"}, OVER_AXES},
    {"ReduceMin", 1, trace_reduce_min, {"reduce_max", "neg"}, OVER_AXES, .objection = unless_float},
    {"ReduceSum", 1, trace_reduce, {"reduce_sum"}, OVER_AXES},
    {"ReduceSumSquare",
     1,
     trace_reduce_sum_square,
     {"reduce_sum", "mul"},
     OVER_AXES,
     .objection = unless_float,
     .rounds_often = always},
    {0},
};
