#include "precision.h"

#include <string.h>

static bool is_narrow(const value *tested) {
    return tested && (tested->dtype == TN_F16 || tested->dtype == TN_BF16);
}

/* The input whose dtype the node computes in. */
static const value *leading_input(const node *tested) {
    const onnx_op *op = tested->op;
    return tested->inputs[op->precision_input ? op->precision_input : op->ranked_input];
}

bool needs_f32(const engine *tenon, const node *tested) {
    return is_narrow(leading_input(tested)) && tested->op->rounds_often &&
           tested->op->rounds_often(tenon, tested);
}

bool has_casts(const engine *tenon, tn_dtype narrow) {
    return has_kernel(tenon, "cast", narrow) && has_kernel(tenon, "cast", TN_F32);
}

bool only_moves(const onnx_op *op) {
    return op->only_moves || !op->kernels[0];
}

static bool has_wide_input(const site *at) {
    for (int32_t i = 0; i < at->node->input_count; i++)
        if (is_narrow(at->node->inputs[i]) && at->inputs[i]->dtype == TN_F32 &&
            !has_bit(at->node->op->unread_inputs, i))
            return true;
    return false;
}

static bool has_reader(const node *producer) {
    for (int32_t i = 0; i < producer->output_count; i++)
        if (producer->outputs[i] && producer->outputs[i]->has_reader)
            return true;
    return false;
}

/* Widening takes no work from a device, or from a backend that has only f16. */
static bool keeps_f32(const engine *tenon, const node *tested) {
    const onnx_op *op = tested->op;
    if (leading_input(tested)->dtype != TN_F16 || !has_casts(tenon, TN_F16))
        return false;
    if (leading_input(tested) != tested->inputs[op->ranked_input])
        return tenon->device_count == 1;
    return host_has_f32_too(tenon, op->kernels[0], TN_F16) && !missing_kernel(tenon, op, TN_F32);
}

bool keeps_result_in_f32(const engine *tenon, const node *tested) {
    return only_moves(tested->op) || keeps_f32(tenon, tested);
}

static bool computes_in_f32(const site *at, bool keeps_result) {
    const engine *tenon = at->tracer->tenon;
    const onnx_op *op = at->node->op;
    if (op->wants_declared_dtypes)
        return false;
    if (only_moves(op))
        return has_wide_input(at) && !missing_kernel(tenon, op, TN_F32);
    /* A lone call on 16 bits gives the same, and needs no casts. */
    return needs_f32(tenon, at->node) || (keeps_result && (has_wide_input(at) || has_reader(at->node)));
}

/* The readers of a value share its cast, so that patterns such as x * x still show. Those of a weight do not,
 * so that no large cast lives long, and a product can take the weight itself. */
static term *shared_cast(trace *tracer, term *source, tn_dtype dtype) {
    if (source->dtype == dtype)
        return source;
    if (!source->other_precision || source->other_precision->dtype != dtype || constant_behind(source))
        source->other_precision = cast_to(tracer, source, dtype);
    return source->other_precision;
}

term *as_declared(trace *tracer, const value *declared, term *held) {
    return is_narrow(declared) ? shared_cast(tracer, held, declared->dtype) : held;
}

void trace_in_precision(site *at) {
    trace *tracer = at->tracer;
    const node *traced = at->node;
    bool keeps_result = keeps_result_in_f32(tracer->tenon, traced);
    bool is_wide = computes_in_f32(at, keeps_result);
    for (int32_t i = 0; i < traced->input_count; i++)
        if (is_narrow(traced->inputs[i]) && !has_bit(traced->op->unread_inputs, i))
            at->inputs[i] = shared_cast(tracer, at->inputs[i], is_wide ? TN_F32 : traced->inputs[i]->dtype);
    at->outputs[0] = traced->op->trace(at);
    for (int32_t i = 0; i < traced->output_count; i++) {
        const value *output = traced->outputs[i];
        if (output && !keeps_result)
            at->outputs[i] = as_declared(tracer, output, at->outputs[i]);
        else if (output && output->is_output)
            as_declared(tracer, output, at->outputs[i]); /* Now, so that the f32 need not last. */
    }
}
