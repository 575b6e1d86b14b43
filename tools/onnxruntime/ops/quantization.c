#include "onnx_op.h"

/* A scale and a zero point of one element may differ in rank. */
static term *scaling_call(site *at, operation op) {
    term *scale = at->inputs[1], *zero_point = at->inputs[2];
    if (zero_point)
        zero_point = reshaped(at->tracer, zero_point, scale->shape);
    return call(at->tracer, op, TERMS(at->inputs[0], scale, zero_point));
}

static term *trace_quantize(site *at) {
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
     .objection = unless_plain_dequantize},
    {"DynamicQuantizeLinear", 11, trace_dynamic_quantize, .kernels = {"dynamic_quantize_linear"}},
    {"QuantizeLinear",
     10,
     trace_quantize,
     {"quantize_linear"},
     .attributes = "axis block_size output_dtype precision saturate",
     .objection = unless_plain_quantize},
    {0},
};
