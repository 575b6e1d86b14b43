#include <inttypes.h>

#include "onnx_op.h"

/* Before opset 13, all the axes from `axis` on are one row. */
static term *trace_softmax(site *at) {
    if (at->node->version >= 13)
        return trace_directly(at);
    term *x = at->inputs[0];
    int32_t axis = checked_axis(integer_attribute(at->node, "axis", 1), x->shape.rank);
    shape rows = shape_from(x->shape.axes, axis);
    shape_append(&rows, count_between(&x->shape, axis, x->shape.rank));
    term *result = unary(at->tracer, at->node->op->kernels[0], reshaped(at->tracer, x, rows));
    return reshaped(at->tracer, result, x->shape);
}

static int64_t channels_of(const term *x) {
    return x->shape.rank > 1 ? x->shape.axes[1] : 1;
}

static term *for_each_channel(trace *tracer, const char *op, term *x, term *parameter) {
    shape column = SHAPE(channels_of(x));
    for (int32_t axis = 2; axis < x->shape.rank; axis++)
        shape_append(&column, 1);
    return binary(tracer, op, x, reshaped(tracer, parameter, column));
}

static term *scaled_and_shifted(trace *tracer, term *x, term *scale, term *bias) {
    return for_each_channel(tracer, "add", for_each_channel(tracer, "mul", x, scale), bias);
}

static double epsilon_of(const site *at) {
    return real_attribute(at->node, "epsilon", 1e-5);
}

static term *trace_batch_normalization(site *at) {
    enum { X, SCALE, BIAS, MEAN, VARIANCE };
    trace *tracer = at->tracer;
    term **inputs = at->inputs;
    term *deviation = unary(tracer, "sqrt", with_number(tracer, "add", inputs[VARIANCE], epsilon_of(at)));
    term *scale = binary(tracer, "div", inputs[SCALE], deviation);
    term *bias = binary(tracer, "sub", inputs[BIAS], binary(tracer, "mul", inputs[MEAN], scale));
    return scaled_and_shifted(tracer, inputs[X], scale, bias);
}

static const char *unless_running_statistics(const node *tested) {
    if (wanted_outputs(tested) > 1 || integer_attribute(tested, "training_mode", 0))
        return "it is in training mode";
    if (!integer_attribute(tested, "spatial", 1))
        return "it has statistics for each element";
    return unless_one_dtype(tested);
}

/* InstanceNormalization has a group for each channel. */
static term *trace_group_normalization(site *at) {
    trace *tracer = at->tracer;
    term *x = at->inputs[0];
    if (channels_of(x) == 0)
        return scaled_and_shifted(tracer, x, at->inputs[1], at->inputs[2]);
    int64_t groups = integer_attribute(at->node, "num_groups", channels_of(x));
    if (x->shape.rank < 2 || groups < 1 || channels_of(x) % groups != 0)
        invalid("the channels of %s do not fall into %" PRId64 " groups", SHAPE_TEXT(&x->shape), groups);
    shape rows = SHAPE(x->shape.axes[0], groups, count_between(&x->shape, 1, x->shape.rank) / groups);
    term *normal = call(tracer, WITH("layer_normalization", {"epsilon", tn_f64(epsilon_of(at))}),
                        TERMS(reshaped(tracer, x, rows), known_scalar(tracer, x->dtype, 1)));
    return scaled_and_shifted(tracer, reshaped(tracer, normal, x->shape), at->inputs[1], at->inputs[2]);
}

/* stash_type matters only as the dtype of the statistics. */
static term *trace_row_normalization(site *at) {
    return trace_without(at, wanted_outputs(at->node) > 1 ? NULL : "stash_type");
}

#define ROW_ATTRIBUTES .attributes = "axis epsilon stash_type"

const onnx_op normalization_ops[] = {
    {"BatchNormalization",
     7,
     trace_batch_normalization,
     {"add", "sub", "mul", "div", "sqrt"},
     .attributes = "epsilon momentum spatial training_mode",
     .objection = unless_running_statistics,
     .rounds_often = always},
    {"GroupNormalization",
     21,
     trace_group_normalization,
     {"layer_normalization", "mul", "add"},
     .attributes = "epsilon num_groups stash_type",
     .rounds_often = always},
    {"InstanceNormalization",
     6,
     trace_group_normalization,
     {"layer_normalization", "mul", "add"},
     .attributes = "epsilon",
     .rounds_often = always},
    {"LayerNormalization", 17, trace_row_normalization, {"layer_normalization"}, ROW_ATTRIBUTES},
    {"LogSoftmax", 1, trace_softmax, {"log_softmax"}, .attributes = "axis"},
    {"RMSNormalization",
     23,
     trace_row_normalization,
     {"rms_normalization"},
     ROW_ATTRIBUTES,
     .objection = unless_one_dtype},
    {"Softmax", 1, trace_softmax, {"softmax"}, .attributes = "axis"},
    {0},
};
