/* fuse_qdq_matmul, for static quantisation:
 *
 *     matmul(dequantize_linear(x, x_scale), dequantize_linear(w, w_scale))
 *         ->  linear_integer(x, w, x_scale, w_scale)
 *
 * x has one scale, and w is a matrix with one scale or a scale for each column. Zero points carry over.
 *
 * fuse_blocked_matmul, where only the weights are quantised:
 *
 *     matmul(x, dequantized_rows(w)')  ->  linear_blocked(x, w)
 */
#include "graph/ir/blocked.h"
#include "quantized.h"

bool fuse_qdq_matmul(trace *tracer, node *root) {
    if (!is_call(root, "matmul"))
        return false;

    node *left = root->operands[0];
    node *right = root->operands[1];
    bool is_transposed = right->kind == TRANSPOSE;
    const node *x = skip_reshapes(left);
    const node *w = is_transposed ? right->operands[0] : right;
    if (!is_dequantized(x) || !is_dequantized(w) || w->shape.rank != 2 || !has_one_scale(x))
        return false;
    if (!has_scales_along(w, is_transposed ? 0 : 1))
        return false;

    node *weights = is_transposed ? last_axes_swapped(tracer, w->operands[VALUES]) : w->operands[VALUES];
    node *fused = call(tracer, OP("linear_integer"),
                       NODES(reshaped(tracer, x->operands[VALUES], left->shape), weights,
                             as_scalar_or_vector(tracer, x->operands[SCALE]),
                             as_scalar_or_vector(tracer, w->operands[SCALE]),
                             as_scalar_or_vector(tracer, operand_of(x, ZERO_POINT)),
                             as_scalar_or_vector(tracer, operand_of(w, ZERO_POINT))));
    return try_replace(tracer, root, fused, w);
}

static node *skip_widening(node *x) {
    while (is_call(x, "cast") && x->dtype == TN_F32)
        x = x->operands[0];
    return x;
}

bool fuse_blocked_matmul(trace *tracer, node *root) {
    if (!is_call(root, "matmul"))
        return false;
    const node *w = skip_widening(root->operands[1]);
    if (w->kind != TRANSPOSE || w->shape.rank != 2)
        return false;

    const blocked_rows *rows = skip_widening(w->operands[0])->blocked;
    if (!rows)
        return false;
    node *fused = call(tracer, OP_WITH("linear_blocked", {"bits", tn_i64(rows->bits)}),
                       NODES(root->operands[0], rows->codes, rows->scales, rows->zero_points));
    return try_replace(tracer, root, fused, NULL);
}
