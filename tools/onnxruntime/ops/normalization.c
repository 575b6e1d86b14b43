/* Lowering of softmax and the normalisations. */
#include <inttypes.h>

#include "onnx_op.h"

node *softmax_of(trace *tracer, const char *op, node *x, int64_t axis, int64_t opset) {
    if (opset >= 13)
        return call(tracer, OP_WITH(op, {"axis", tn_i64(axis)}), NODES(x));

    int32_t first = checked_axis(axis, x->shape.rank);
    shape rows = shape_from(x->shape.axes, first);
    shape_append(&rows, numel_between(&x->shape, first, x->shape.rank));
    return reshaped(tracer, unary(tracer, op, reshaped(tracer, x, rows)), x->shape);
}

static node *lower_softmax(lowering *ctx) {
    const onnx_node *source = ctx->source;
    int64_t axis = integer_attribute(source, "axis", source->version >= 13 ? -1 : 1);
    return softmax_of(ctx->tracer, source->op->kernels[0], ctx->inputs[0], axis, source->version);
}

static dim channels_of(const node *x) {
    return x->shape.rank > 1 ? x->shape.axes[1] : fixed(1);
}

/* op(x, parameter), with the parameter along axis 1. */
static node *for_each_channel(trace *tracer, const char *op, node *x, node *parameter) {
    shape column = SHAPE(channels_of(x));
    for (int32_t axis = 2; axis < x->shape.rank; axis++)
        shape_append(&column, fixed(1));
    return binary(tracer, op, x, reshaped(tracer, parameter, column));
}

static node *scaled_and_shifted(trace *tracer, node *x, node *scale, node *bias) {
    return for_each_channel(tracer, "add", for_each_channel(tracer, "mul", x, scale), bias);
}

static double epsilon_of(const lowering *ctx) {
    return real_attribute(ctx->source, "epsilon", 1e-5);
}

/* x * s + (bias - mean * s), with s = scale / sqrt(variance + epsilon). */
static node *lower_batch_normalization(lowering *ctx) {
    enum { X, SCALE, BIAS, MEAN, VARIANCE };
    trace *tracer = ctx->tracer;
    node **inputs = ctx->inputs;

    node *deviation = unary(tracer, "sqrt", with_scalar(tracer, "add", inputs[VARIANCE], epsilon_of(ctx)));
    node *scale = binary(tracer, "div", inputs[SCALE], deviation);
    node *bias = binary(tracer, "sub", inputs[BIAS], binary(tracer, "mul", inputs[MEAN], scale));
    return scaled_and_shifted(tracer, inputs[X], scale, bias);
}

static const char *unsupported_batch_normalization_reason(const onnx_node *candidate) {
    if (wanted_outputs(candidate) > 1 || integer_attribute(candidate, "training_mode", 0))
        return "it is in training mode";
    if (!integer_attribute(candidate, "spatial", 1))
        return "it has statistics for each element";
    return mixed_dtypes_reason(candidate);
}

/* A layer norm of [batch, groups, rest], then a scale and a bias for each channel. InstanceNormalization has
 * a group for each channel. */
static node *lower_group_normalization(lowering *ctx) {
    trace *tracer = ctx->tracer;
    node *x = ctx->inputs[0];
    if (dim_is(channels_of(x), 0))
        return scaled_and_shifted(tracer, x, ctx->inputs[1], ctx->inputs[2]);

    tn_value given = attribute_value(ctx->source, "num_groups");
    dim groups = given.type == TN_VALUE_I64 ? fixed(given.i) : channels_of(x);
    if (x->shape.rank < 2 || dim_less(groups, fixed(1)) || !dim_divides(groups, channels_of(x)))
        invalid("the channels of %s do not fall into %" PRId64 " groups", SHAPE_TEXT(&x->shape),
                groups.traced);

    shape rows = SHAPE(x->shape.axes[0], groups, dim_div(numel_between(&x->shape, 1, x->shape.rank), groups));
    node *normal = call(tracer, OP_WITH("layer_normalization", {"epsilon", tn_f64(epsilon_of(ctx))}),
                        NODES(reshaped(tracer, x, rows), folded_scalar(tracer, x->dtype, 1)));
    return scaled_and_shifted(tracer, reshaped(tracer, normal, x->shape), ctx->inputs[1], ctx->inputs[2]);
}

/* stash_type matters only as the dtype of the statistics. */
static node *lower_row_normalization(lowering *ctx) {
    return lower_without(ctx, wanted_outputs(ctx->source) > 1 ? NULL : "stash_type");
}

static const char *unsupported_simplified_reason(const onnx_node *candidate) {
    return output_of(candidate, 1) ? "it has an output of its statistics" : mixed_dtypes_reason(candidate);
}

enum { STATISTICS_OUTPUT = 1, SUM_OUTPUT = 3 };

/* The sum stays a call of its own, so that the product before it can take it as its residual. `shift` and
 * `bias` may be NULL. */
static node *normalized_sum(lowering *ctx, node *shift, node *bias) {
    enum { X, SKIP, SCALE };
    node **inputs = ctx->inputs;
    node *x = bias ? binary(ctx->tracer, "add", inputs[X], bias) : inputs[X];
    node *sum = ctx->outputs[SUM_OUTPUT] = binary(ctx->tracer, "add", x, inputs[SKIP]);

    tn_value epsilon = tn_f64(real_attribute(ctx->source, "epsilon", 1e-12));
    operation op = OP_WITH(ctx->source->op->kernels[0], {"epsilon", epsilon});
    return call(ctx->tracer, op, shift ? NODES(sum, inputs[SCALE], shift) : NODES(sum, inputs[SCALE]));
}

static node *lower_skip_layer_normalization(lowering *ctx) {
    enum { SHIFT = 3, BIAS };
    return normalized_sum(ctx, ctx->inputs[SHIFT], ctx->inputs[BIAS]);
}

static node *lower_skip_rms_normalization(lowering *ctx) {
    enum { BIAS = 3 };
    return normalized_sum(ctx, NULL, ctx->inputs[BIAS]);
}

static const char *unsupported_skip_reason(const onnx_node *candidate) {
    bool has_statistics =
        output_of(candidate, STATISTICS_OUTPUT) || output_of(candidate, STATISTICS_OUTPUT + 1);
    return has_statistics ? "it has an output of its statistics" : NULL;
}

#define ROW_ATTRIBUTES .attributes = "axis epsilon stash_type"
#define SKIP_FORM                                                                                            \
    .domain = MICROSOFT, .attributes = "epsilon", .unsupported_reason = unsupported_skip_reason,             \
    .rounds_repeatedly = always

const onnx_op normalization_ops[] = {
    {"BatchNormalization",
     7,
     lower_batch_normalization,
     {"add", "sub", "mul", "div", "sqrt"},
     .attributes = "epsilon momentum spatial training_mode",
     .unsupported_reason = unsupported_batch_normalization_reason,
     .rounds_repeatedly = always},
    {"GroupNormalization",
     21,
     lower_group_normalization,
     {"layer_normalization", "mul", "add"},
     .attributes = "epsilon num_groups stash_type",
     .rounds_repeatedly = always},
    {"InstanceNormalization",
     6,
     lower_group_normalization,
     {"layer_normalization", "mul", "add"},
     .attributes = "epsilon",
     .rounds_repeatedly = always},
    {"LayerNormalization", 17, lower_row_normalization, {"layer_normalization"}, ROW_ATTRIBUTES},
    {"LogSoftmax", 1, lower_softmax, {"log_softmax"}, .attributes = "axis"},
    {"RMSNormalization",
     23,
     lower_row_normalization,
     {"rms_normalization"},
     ROW_ATTRIBUTES,
     .unsupported_reason = mixed_dtypes_reason},
    {"SimplifiedLayerNormalization",
     1,
     lower_row_normalization,
     {"rms_normalization"},
     ROW_ATTRIBUTES,
     .unsupported_reason = unsupported_simplified_reason},
    {"SkipLayerNormalization", 1, lower_skip_layer_normalization, {"layer_normalization", "add"}, SKIP_FORM},
    {"SkipSimplifiedLayerNormalization",
     1,
     lower_skip_rms_normalization,
     {"rms_normalization", "add"},
     SKIP_FORM},
    {"Softmax", 1, lower_softmax, {"softmax"}, .attributes = "axis"},
    {0},
};
