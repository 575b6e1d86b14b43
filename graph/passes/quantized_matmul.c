/* fuse_integer_scales, for dynamic quantisation:
 *
 *     cast(matmul_integer(x, w)) * (x_scale * w_scale)  ->  linear_integer(x, w, x_scale, w_scale)
 *
 * fuse_qdq_matmul, for static quantisation:
 *
 *     matmul(dequantize_linear(x, x_scale), dequantize_linear(w, w_scale))  ->  the same call
 *
 * x has one scale, and w is a matrix with one scale or a scale for each column. Zero points carry over.
 *
 * fuse_blocked_matmul, where only the weights are quantised:
 *
 *     matmul(x, dequantized_rows(w)')  ->  linear_blocked(x, w)
 */
#include "graph/ir/blocked.h"
#include "quantized.h"

/* cast(matmul_integer(x, w)) * scale, where the scale is often that of x times that of w. */
static bool fuse_scale(trace *tracer, node *root, node *cast, node *scale) {
    if (!is_call(cast, "cast") || cast->dtype != TN_F32 || !same_shape(&cast->shape, &root->shape))
        return false;
    node *product = skip_reshapes(cast->operands[0]);
    if (!is_call(product, "matmul_integer"))
        return fuse_conv_scale(tracer, root, skip_aliases(cast->operands[0]), scale);

    node *x = product->operands[0];
    node *w = product->operands[1];
    node *x_zero_point = operand_of(product, X_ZERO_POINT);
    node *w_zero_point = operand_of(product, W_ZERO_POINT);
    if (w->shape.rank != 2 || dim_less(fixed(MAX_K), w->shape.axes[0]) ||
        (x_zero_point && !has_one_element(&x_zero_point->shape)))
        return false;
    if (!has_one_element(&scale->shape) && !is_row_for(scale, product, root))
        return false;

    /* If the scale is a product, a factor with one element becomes x's scale, so that the `mul` dies too. */
    node *x_scale = folded_scalar(tracer, TN_F32, 1);
    node *w_scale = scale;
    for (int side = 1; side >= 0 && is_call(scale, "mul"); side--)
        if (has_one_element(&scale->operands[side]->shape)) {
            x_scale = scale->operands[side];
            w_scale = scale->operands[!side];
        }

    tracer->origin = product->origin;
    node *fused =
        call(tracer, OP("linear_integer"),
             NODES(x, w, as_scalar_or_vector(tracer, x_scale), as_scalar_or_vector(tracer, w_scale),
                   as_scalar_or_vector(tracer, x_zero_point), as_scalar_or_vector(tracer, w_zero_point)));
    return try_replace(tracer, root, fused, product);
}

bool fuse_integer_scales(trace *tracer, node *root) {
    if (!is_call(root, "mul"))
        return false;
    node *a = root->operands[0];
    node *b = root->operands[1];
    return fuse_scale(tracer, root, a, b) || fuse_scale(tracer, root, b, a);
}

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
