/* fuse_qdq_conv, for static quantisation:
 *
 *     conv(dequantize_linear(x, x_scale), dequantize_linear(w, w_scale), bias)
 *         ->  conv_integer(x, w, x_scale * w_scale, bias)
 *
 * x has one scale, and w has one or a scale for each filter. Zero points carry over. The result is f32,
 * until requantization.c meets a quantize_linear after them. */
#include "quantized.h"

enum { X, W, BIAS };

bool fuse_qdq_conv(trace *tracer, node *root) {
    if (!is_call(root, "conv"))
        return false;

    const node *x = skip_aliases(root->operands[X]), *w = skip_aliases(root->operands[W]);
    if (!is_dequantized(x) || !is_dequantized(w) || !has_one_scale(x) || !has_scales_along(w, 0) ||
        conv_may_wrap(w))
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
