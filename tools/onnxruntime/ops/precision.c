#include "precision.h"

#include <string.h>

#include "graph/ir/call_forms.h"

static bool is_narrow(const onnx_value *candidate) {
    return candidate && (candidate->dtype == TN_F16 || candidate->dtype == TN_BF16);
}

/* The input whose dtype the node computes in. */
static const onnx_value *leading_input(const onnx_node *candidate) {
    const onnx_op *op = candidate->op;
    return candidate->inputs[op->precision_input ? op->precision_input : op->ranked_input];
}

bool needs_f32(engine *tenon, const onnx_node *candidate) {
    return is_narrow(leading_input(candidate)) && candidate->op->rounds_repeatedly &&
           candidate->op->rounds_repeatedly(tenon, candidate);
}

bool has_casts(engine *tenon, tn_dtype narrow) {
    return has_kernel(tenon, "cast", narrow) && has_kernel(tenon, "cast", TN_F32);
}

bool is_data_movement(const onnx_op *op) {
    return op->is_data_movement || !op->kernels[0];
}

/* Whether an input that is declared as 16-bit arrives in f32. */
static bool has_wide_input(const lowering *ctx) {
    for (int32_t i = 0; i < ctx->source->input_count; i++)
        if (is_narrow(ctx->source->inputs[i]) && ctx->inputs[i]->dtype == TN_F32 &&
            !has_bit(ctx->source->op->unread_inputs, i))
            return true;
    return false;
}

static bool has_reader(const onnx_node *producer) {
    for (int32_t i = 0; i < producer->output_count; i++)
        if (producer->outputs[i] && producer->outputs[i]->has_reader)
            return true;
    return false;
}

/* Whether an f16 node may compute in f32. Widening must take no work from a device, or from a backend that
 * has only f16. */
static bool keeps_f32(engine *tenon, const onnx_node *candidate) {
    const onnx_op *op = candidate->op;
    if (leading_input(candidate)->dtype != TN_F16 || !has_casts(tenon, TN_F16))
        return false;

    /* The ranking is by another input's dtype, so widening is safe if everything is on the host. */
    if (leading_input(candidate) != candidate->inputs[op->ranked_input])
        return !tenon->uses_devices;
    return host_has_f32_too(tenon, op->kernels[0], TN_F16) && !missing_kernel(tenon, op, TN_F32);
}

bool keeps_result_in_f32(engine *tenon, const onnx_node *candidate) {
    return is_data_movement(candidate->op) || keeps_f32(tenon, candidate);
}

static bool computes_in_f32(const lowering *ctx, bool keeps_result) {
    engine *tenon = ctx->tracer->tenon;
    const onnx_op *op = ctx->source->op;
    if (op->wants_declared_dtypes)
        return false;
    if (is_data_movement(op))
        return has_wide_input(ctx) && !missing_kernel(tenon, op, TN_F32);

    /* A call whose inputs are 16-bit, and whose result no other node reads, gives the same result without
     * casts. */
    return needs_f32(tenon, ctx->source) ||
           (keeps_result && (has_wide_input(ctx) || has_reader(ctx->source)));
}

/* The readers of a value share one cast, so that patterns such as x * x still match. The readers of a weight
 * each get a cast, so that no large cast lives long, and fuse_weight_cast can remove each. */
static node *shared_cast(trace *tracer, node *source, tn_dtype dtype) {
    if (source->dtype == dtype)
        return source;
    if (!source->cached_cast || source->cached_cast->dtype != dtype || constant_behind(source))
        source->cached_cast = cast_to(tracer, source, dtype);
    return source->cached_cast;
}

node *as_declared(trace *tracer, const onnx_value *declared, node *held) {
    return is_narrow(declared) ? shared_cast(tracer, held, declared->dtype) : held;
}

void lower_in_precision(lowering *ctx) {
    trace *tracer = ctx->tracer;
    const onnx_node *source = ctx->source;
    bool keeps_result = keeps_result_in_f32(tracer->tenon, source);
    bool is_wide = computes_in_f32(ctx, keeps_result);

    for (int32_t i = 0; i < source->input_count; i++)
        if (is_narrow(source->inputs[i]) && !has_bit(source->op->unread_inputs, i))
            ctx->inputs[i] = shared_cast(tracer, ctx->inputs[i], is_wide ? TN_F32 : source->inputs[i]->dtype);

    ctx->outputs[0] = source->op->lower(ctx);

    /* A partition's output is cast right here, so that its f32 buffer need not live to the end. */
    for (int32_t i = 0; i < source->output_count; i++) {
        const onnx_value *output = source->outputs[i];
        if (output && !keeps_result)
            ctx->outputs[i] = as_declared(tracer, output, ctx->outputs[i]);
        else if (output && output->is_output)
            as_declared(tracer, output, ctx->outputs[i]);
    }
}
