/* fuse_conv_scale, for dynamic quantisation:
 *
 *     cast(conv_integer(x, w)) * scale  ->  conv_integer(x, w, scale)
 *
 * fuse_qdq_conv, for static quantisation:
 *
 *     conv(dequantize_linear(x, x_scale), dequantize_linear(w, w_scale), bias)
 *         ->  conv_integer(x, w, x_scale * w_scale, bias)
 *
 * x has one scale, and w has one or a scale for each filter. Zero points carry over. Both results are f32,
 * until requantization.c meets a quantize_linear after them. */
#include "quantized.h"

enum { X, W, BIAS };

static bool may_wrap(const node *w) {
    return dim_less(fixed(MAX_K), numel_between(&w->shape, 1, w->shape.rank));
}

bool fuse_conv_scale(trace *tracer, node *root, node *sums, node *scale) {
    if (!is_call(sums, "conv_integer") || sums->dtype != TN_I32 || may_wrap(sums->operands[W]) ||
        !(has_one_element(&scale->shape) || is_per_channel(scale, sums)))
        return false;

    operand_array inputs = operands_of(sums);
    inputs.items[SUM_SCALE] = as_scalar_or_vector(tracer, scale);
    tracer->origin = sums->origin;
    return try_replace(tracer, root, call_on(tracer, sums->call.op, &inputs), sums);
}

bool fuse_qdq_conv(trace *tracer, node *root) {
    if (!is_call(root, "conv"))
        return false;

    const node *x = skip_aliases(root->operands[X]), *w = skip_aliases(root->operands[W]);
    if (!is_dequantized(x) || !is_dequantized(w) || !has_one_scale(x) || !has_scales_along(w, 0) ||
        may_wrap(w))
        return false;

    node *scale = binary(tracer, "mul", as_scalar_or_vector(tracer, x->operands[SCALE]),
                         as_scalar_or_vector(tracer, w->operands[SCALE]));
    operand_array inputs = {
        {x->operands[VALUES],
         w->operands[VALUES], [X_ZERO_POINT] = as_scalar_or_vector(tracer, operand_of(x, ZERO_POINT)),
         [W_ZERO_POINT] = as_scalar_or_vector(tracer, operand_of(w, ZERO_POINT)), [SUM_SCALE] = scale,
         [INTEGER_BIAS] = operand_of(root, BIAS)}};
    operation op = root->call.op;
    op.name = "conv_integer";
    return try_replace(tracer, root, call_on(tracer, op, &inputs), NULL);
}
