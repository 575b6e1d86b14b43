#include "onnx_op.h"

/* A scale and a zero point of one element may differ in rank. */
static term *scaling_call(site *at, operation op) {
    term *scale = at->inputs[1], *zero_point = at->inputs[2];
    if (zero_point)
        zero_point = reshaped(at->tracer, zero_point, scale->shape);
    return call(at->tracer, op, TERMS(at->inputs[0], scale, zero_point));
}

/* From opset 23 on, the quotient has the scale's precision unless an attribute names another. */
static bool divides_in_16_bits(const node *tested) {
    return tested->version >= 23 && tn_dtype_size(tested->inputs[1]->dtype) == 2 &&
           integer_attribute(tested, "precision", 0) == 0;
}

static const char *division_of(const node *tested) {
    return divides_in_16_bits(tested) ? "div" : NULL;
}

/* Divides x by the scale, and leaves scales of 1. */
static void divide_beforehand(site *at) {
    term *x = at->inputs[0], *scale = at->inputs[1];
    shape along_axis = {0};
    if (elements_in(scale) != 1) {
        along_axis = SHAPE(elements_in(scale));
        int32_t axis = checked_axis(integer_attribute(at->node, "axis", 1), x->shape.rank);
        while (++axis < x->shape.rank)
            shape_append(&along_axis, 1);
    }
    at->inputs[0] =
        reshaped(at->tracer, binary(at->tracer, "div", x, reshaped(at->tracer, scale, along_axis)), x->shape);
    at->inputs[1] = expanded(at->tracer, known_scalar(at->tracer, scale->dtype, 1), scale->shape);
}

static term *trace_quantize(site *at) {
    if (divides_in_16_bits(at->node))
        divide_beforehand(at);
    return scaling_call(at, WITH("quantize_linear", {"axis", attribute_value(at->node, "axis")},
                                 {"output_dtype", tn_dtype_value(at->node->outputs[0]->dtype)}));
}

static term *trace_dequantize(site *at) {
    return scaling_call(at, WITH("dequantize_linear", {"axis", attribute_value(at->node, "axis")}));
}

static const char *const is_blocked = "its quantisation is blocked";

static const char *unless_plain_quantize(const node *tested) {
    tn_dtype x = tested->inputs[0]->dtype, scale = tested->inputs[1]->dtype;
    int64_t precision = integer_attribute(tested, "precision", 0);
    if (integer_attribute(tested, "block_size", 0) != 0)
        return is_blocked;
    if (tn_dtype_size(tested->outputs[0]->dtype) != 1)
        return "its output is not 8-bit";
    if (scale != TN_F32 && (scale != x || !tn_dtype_is_float(scale)))
        return "its scale is neither f32 nor a float like its input";
    return precision != 0 && dtype_of_onnx(precision) != TN_F32 ? "it does not divide in f32" : NULL;
}

static const char *unless_plain_dequantize(const node *tested) {
    if (integer_attribute(tested, "block_size", 0) != 0)
        return is_blocked;
    return tested->outputs[0]->dtype != tested->inputs[1]->dtype ? "its output and scale differ in dtype"
                                                                 : NULL;
}

static term *trace_dynamic_quantize(site *at) {
    call_for_outputs(at->tracer, PLAIN("dynamic_quantize_linear"), TERMS(at->inputs[0]), at->outputs, 3);
    return at->outputs[0];
}

const onnx_op quantization_ops[] = {
    {"DequantizeLinear",
     10,
     trace_dequantize,
     {"dequantize_linear"},
     .attributes = "axis block_size output_dtype",
     .objection = unless_plain_dequantize,
     .precision_input = 1},
    {"DynamicQuantizeLinear", 11, trace_dynamic_quantize, .kernels = {"dynamic_quantize_linear"}},
    {"QuantizeLinear",
     10,
     trace_quantize,
     {"quantize_linear"},
     .attributes = "axis block_size output_dtype precision saturate",
     .also_calls = division_of,
     .objection = unless_plain_quantize,
     .wants_declared_dtypes = true},
    {0},
};
