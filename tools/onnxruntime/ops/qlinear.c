/* Lowering of the operators from 8 bits to 8 bits. Most become dequantize_linear, the plain operator and
 * quantize_linear, and graph/passes/requantization.c joins those as it does in a QDQ model. */
#include "onnx_op.h"

/* For a scale or a zero point of a whole tensor. NULL stays NULL. */
static node *as_scalar(trace *tracer, node *x) {
    if (x && !has_one_element(&x->shape))
        invalid("a scale or a zero point is %s, and must have one element", SHAPE_TEXT(&x->shape));
    return x ? reshaped(tracer, x, (shape){0}) : NULL;
}

node *dequantized(trace *tracer, node *x, node *scale, node *zero_point, int64_t axis) {
    const bool has_one_scale = has_one_element(&scale->shape);
    if (axis == PER_TENSOR || (has_one_scale && (!zero_point || has_one_element(&zero_point->shape))))
        return call(tracer, OP("dequantize_linear"),
                    NODES(x, as_scalar(tracer, scale), as_scalar(tracer, zero_point)));

    if (has_one_scale)
        scale = expanded(tracer, scale, zero_point->shape);
    else if (zero_point)
        zero_point = expanded(tracer, zero_point, scale->shape);
    return call(tracer, OP_WITH("dequantize_linear", {"axis", tn_i64(axis)}), NODES(x, scale, zero_point));
}

/* The input at `first`, which its scale and zero point follow. */
static node *real_input(const lowering *ctx, int32_t first, int64_t axis) {
    return dequantized(ctx->tracer, ctx->inputs[first], ctx->inputs[first + 1], ctx->inputs[first + 2], axis);
}

/* By the scale at `first`, and the zero point after it. */
static node *quantized_output(const lowering *ctx, node *y, int32_t first) {
    trace *tracer = ctx->tracer;
    return call(tracer,
                OP_WITH("quantize_linear", {"output_dtype", tn_dtype_value(ctx->source->outputs[0]->dtype)}),
                NODES(y, as_scalar(tracer, ctx->inputs[first]), as_scalar(tracer, ctx->inputs[first + 1])));
}

enum { FIRST, FIRST_SCALE, FIRST_ZERO_POINT, SECOND, SECOND_SCALE, SECOND_ZERO_POINT, THIRD };

static node *lower_conv(lowering *ctx) {
    enum { Y_SCALE = THIRD, Y_ZERO_POINT, BIAS };
    trace *tracer = ctx->tracer;
    node **inputs = ctx->inputs;
    node *of_sums = binary(tracer, "mul", as_scalar(tracer, inputs[FIRST_SCALE]), inputs[SECOND_SCALE]);
    node *scale = binary(tracer, "div", of_sums, as_scalar(tracer, inputs[Y_SCALE]));
    return call(tracer, with_window(ctx, "conv_integer"),
                NODES(inputs[FIRST], inputs[SECOND], inputs[FIRST_ZERO_POINT], inputs[SECOND_ZERO_POINT],
                      scale, inputs[Y_ZERO_POINT], inputs[BIAS]));
}

static node *lower_matmul(lowering *ctx) {
    return quantized_output(
        ctx, matrix_product(ctx->tracer, real_input(ctx, FIRST, -2), real_input(ctx, SECOND, -1)), THIRD);
}

static const char *unsupported_matmul_reason(const onnx_node *candidate) {
    const onnx_value *a_scale = candidate->inputs[FIRST_SCALE];
    const onnx_value *b_scale = candidate->inputs[SECOND_SCALE];
    if (a_scale->dtype != TN_F32)
        return "its scales are not f32";
    return a_scale->rank > 1 || b_scale->rank > 1 ? "each matrix of its batch has its own scales" : NULL;
}

/* C is in the unit of the integer sums. */
static node *lower_gemm(lowering *ctx) {
    enum { C = THIRD, Y_SCALE };
    trace *tracer = ctx->tracer;
    node **inputs = ctx->inputs;
    const int64_t column_axis = integer_attribute(ctx->source, "transB", 0) ? 0 : 1;
    node *y = gemm_product(ctx, real_input(ctx, FIRST, PER_TENSOR), real_input(ctx, SECOND, column_axis));
    if (inputs[C]) {
        node *unit = binary(tracer, "mul", as_scalar(tracer, inputs[FIRST_SCALE]), inputs[SECOND_SCALE]);
        unit = with_scalar(tracer, "mul", unit, real_attribute(ctx->source, "alpha", 1));
        y = binary(tracer, "add", y, binary(tracer, "mul", cast_to(tracer, inputs[C], TN_F32), unit));
    }
    return inputs[Y_SCALE] ? quantized_output(ctx, y, Y_SCALE) : y;
}

static node *lower_add(lowering *ctx) {
    return quantized_output(
        ctx,
        binary(ctx->tracer, "add", real_input(ctx, FIRST, PER_TENSOR), real_input(ctx, SECOND, PER_TENSOR)),
        THIRD);
}

static node *lower_mul(lowering *ctx) {
    return quantized_output(
        ctx,
        binary(ctx->tracer, "mul", real_input(ctx, FIRST, PER_TENSOR), real_input(ctx, SECOND, PER_TENSOR)),
        THIRD);
}

static node *lower_where(lowering *ctx) {
    node *chosen = call(ctx->tracer, OP("where"),
                        NODES(ctx->inputs[0], real_input(ctx, 1 + FIRST, PER_TENSOR),
                              real_input(ctx, 1 + SECOND, PER_TENSOR)));
    return quantized_output(ctx, chosen, 1 + THIRD);
}

static node *lower_sigmoid(lowering *ctx) {
    return quantized_output(ctx, unary(ctx->tracer, "sigmoid", real_input(ctx, FIRST, PER_TENSOR)), SECOND);
}

static node *lower_leaky_relu(lowering *ctx) {
    return quantized_output(
        ctx, call(ctx->tracer, with_attributes(ctx, "leaky_relu"), NODES(real_input(ctx, FIRST, PER_TENSOR))),
        SECOND);
}

static node *lower_softmax(lowering *ctx) {
    node *y =
        softmax_of(ctx->tracer, "softmax", real_input(ctx, FIRST, PER_TENSOR),
                   integer_attribute(ctx->source, "axis", -1), integer_attribute(ctx->source, "opset", 13));
    return quantized_output(ctx, y, SECOND);
}

/* The plain operator's type lacks the prefix. */
static node *lower_pool(lowering *ctx) {
    const char *type = ctx->source->type + sizeof "QLinear" - 1;
    return quantized_output(ctx, lower_as_pool(ctx, type, real_input(ctx, FIRST, PER_TENSOR)), SECOND);
}

static const char *unsupported_pool_reason(const onnx_node *candidate) {
    if (integer_attribute(candidate, "channels_last", 0))
        return "its channels are last";
    if (integer_attribute(candidate, "ceil_mode", 0) && integer_attribute(candidate, "count_include_pad", 0))
        return "ONNX Runtime counts the part of a window that is past the pads";
    return find_attribute(candidate, "kernel_shape") ? unsupported_window_reason(candidate) : NULL;
}

/* The output's scale and zero point come first. */
static node *lower_concat(lowering *ctx) {
    enum { FIRST_PART = 2, INPUTS_PER_PART = 3 };
    const int32_t count = (ctx->source->input_count - FIRST_PART) / INPUTS_PER_PART;
    node **parts = NEW(ctx->tracer->memory, node *, count);
    for (int32_t i = 0; i < count; i++)
        parts[i] = real_input(ctx, FIRST_PART + i * INPUTS_PER_PART, PER_TENSOR);
    return quantized_output(
        ctx, concatenated(ctx->tracer, (node_list){parts, count}, integer_attribute(ctx->source, "axis", 0)),
        0);
}

#define WINDOW_ATTRIBUTES "auto_pad kernel_shape pads strides "
#define IN_F32(...) {"dequantize_linear"}, .f32_kernels = {"quantize_linear", __VA_ARGS__}

const onnx_op qlinear_ops[] = {
    {"QGemm", 1, lower_gemm, IN_F32("matmul", "add", "mul"), .domain = MICROSOFT,
     .attributes = "alpha transA transB"},
    {"QLinearAdd", 1, lower_add, IN_F32("add"), .domain = MICROSOFT},
    {"QLinearAveragePool", 1, lower_pool, IN_F32("average_pool"), .domain = MICROSOFT,
     .attributes = WINDOW_ATTRIBUTES "ceil_mode channels_last count_include_pad",
     .unsupported_reason = unsupported_pool_reason},
    {"QLinearConcat", 1, lower_concat, IN_F32(NULL), .ranked_input = 2, .domain = MICROSOFT,
     .attributes = "axis"},
    {"QLinearConv",
     10,
     lower_conv,
     {"conv_integer"},
     .f32_kernels = {"mul", "div"},
     .attributes = WINDOW_ATTRIBUTES "dilations group",
     .unsupported_reason = unsupported_window_reason},
    {"QLinearGlobalAveragePool", 1, lower_pool, IN_F32("reduce_mean"), .domain = MICROSOFT,
     .attributes = "channels_last", .unsupported_reason = unsupported_pool_reason},
    {"QLinearLeakyRelu", 1, lower_leaky_relu, IN_F32("leaky_relu"), .domain = MICROSOFT,
     .attributes = "alpha"},
    {"QLinearMatMul", 10, lower_matmul, IN_F32("matmul"), .unsupported_reason = unsupported_matmul_reason},
    {"QLinearMul", 1, lower_mul, IN_F32("mul"), .domain = MICROSOFT},
    {"QLinearSigmoid", 1, lower_sigmoid, IN_F32("sigmoid"), .domain = MICROSOFT},
    {"QLinearSoftmax", 1, lower_softmax, IN_F32("softmax"), .domain = MICROSOFT, .attributes = "axis opset"},
    {"QLinearWhere", 1, lower_where, IN_F32("where"), .ranked_input = 1, .domain = MICROSOFT},
    {0},
};
