/* Lowering of the operators that quantise and dequantise. */
#include "graph/ir/blocked.h"
#include "onnx_op.h"

/* op(x, scale, zero_point). ONNX lets a scale and a zero point of one element differ in rank. */
static node *scaling_call(lowering *ctx, operation op) {
    node *scale = ctx->inputs[1];
    node *zero_point = ctx->inputs[2];
    if (zero_point)
        zero_point = reshaped(ctx->tracer, zero_point, scale->shape);
    return call(ctx->tracer, op, NODES(ctx->inputs[0], scale, zero_point));
}

/* From opset 23 on, the quotient has the scale's precision unless an attribute names another. */
static bool divides_in_16_bits(const onnx_node *candidate) {
    return candidate->version >= 23 && tn_dtype_size(candidate->inputs[1]->dtype) == 2 &&
           integer_attribute(candidate, "precision", 0) == 0;
}

static const char *extra_division(const onnx_node *candidate) {
    return divides_in_16_bits(candidate) ? "div" : NULL;
}

/* Replaces the inputs (x, scale) by (x / scale, 1), so that the quotient is rounded to 16 bits. */
static void divide_beforehand(lowering *ctx) {
    node *x = ctx->inputs[0];
    node *scale = ctx->inputs[1];
    shape along_axis = {0};
    if (!has_one_element(&scale->shape)) {
        along_axis = SHAPE(node_numel(scale));
        int32_t axis = checked_axis(integer_attribute(ctx->source, "axis", 1), x->shape.rank);
        while (++axis < x->shape.rank)
            shape_append(&along_axis, fixed(1));
    }

    node *quotient = binary(ctx->tracer, "div", x, reshaped(ctx->tracer, scale, along_axis));
    ctx->inputs[0] = reshaped(ctx->tracer, quotient, x->shape);
    ctx->inputs[1] = expanded(ctx->tracer, folded_scalar(ctx->tracer, scale->dtype, 1), scale->shape);
}

static tn_value block_size_of(const lowering *ctx) {
    int64_t size = integer_attribute(ctx->source, "block_size", 0);
    return size != 0 ? tn_i64(size) : tn_none();
}

static node *lower_quantize(lowering *ctx) {
    if (divides_in_16_bits(ctx->source))
        divide_beforehand(ctx);
    return scaling_call(ctx, OP_WITH("quantize_linear", {"axis", attribute_value(ctx->source, "axis")},
                                     {"block_size", block_size_of(ctx)},
                                     {"output_dtype", tn_dtype_value(ctx->source->outputs[0]->dtype)}));
}

static node *lower_dequantize(lowering *ctx) {
    const onnx_node *source = ctx->source;
    if (!source->repacked.bits)
        return scaling_call(ctx, OP_WITH("dequantize_linear", {"axis", attribute_value(source, "axis")},
                                         {"block_size", block_size_of(ctx)}));

    node *rows =
        dequantized_rows(ctx->tracer, (blocked_rows){ctx->inputs[0], ctx->inputs[1], ctx->inputs[2],
                                                     source->repacked.bits, fixed(source->repacked.depth)});
    return source->repacked.is_transposed ? last_axes_swapped(ctx->tracer, rows) : rows;
}

static const char *unsupported_quantize_reason(const onnx_node *candidate) {
    tn_dtype x = candidate->inputs[0]->dtype;
    tn_dtype scale = candidate->inputs[1]->dtype;
    int64_t precision = integer_attribute(candidate, "precision", 0);

    if (integer_attribute(candidate, "block_size", 0) != 0 && divides_in_16_bits(candidate))
        return "it divides blocks in 16 bits";
    if (tn_dtype_size(candidate->outputs[0]->dtype) != 1)
        return "its output is not 8-bit";
    if (scale != TN_F32 && (scale != x || !tn_dtype_is_float(scale)))
        return "its scale is neither f32 nor a float like its input";
    if (precision != 0 && dtype_of_onnx(precision) != TN_F32)
        return "it does not divide in f32";
    return NULL;
}

static const char *unsupported_dequantize_reason(const onnx_node *candidate) {
    if (candidate->outputs[0]->dtype != candidate->inputs[1]->dtype)
        return "its output and scale differ in dtype";
    return NULL;
}

static node *lower_dynamic_quantize(lowering *ctx) {
    enum { Y, SCALE, ZERO_POINT, OUTPUT_COUNT };
    call_for_outputs(ctx->tracer, OP("dynamic_quantize_linear"), NODES(ctx->inputs[0]), ctx->outputs,
                     OUTPUT_COUNT);
    return ctx->outputs[Y];
}

const onnx_op quantization_ops[] = {
    {"DequantizeLinear",
     10,
     lower_dequantize,
     {"dequantize_linear"},
     .attributes = "axis block_size output_dtype",
     .unsupported_reason = unsupported_dequantize_reason,
     .precision_input = 1,
     .takes_4_bits = true},
    {"DynamicQuantizeLinear", 11, lower_dynamic_quantize, .kernels = {"dynamic_quantize_linear"}},
    {"QuantizeLinear",
     10,
     lower_quantize,
     {"quantize_linear"},
     .attributes = "axis block_size output_dtype precision saturate",
     .also_calls = extra_division,
     .unsupported_reason = unsupported_quantize_reason,
     .wants_declared_dtypes = true},
    {0},
};
