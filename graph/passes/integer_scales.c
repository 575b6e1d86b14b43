/* The products of dynamic quantisation take their scales:
 *
 *     cast(matmul_integer(x, w)) * (x_scale * w_scale)  ->  linear_integer(x, w, x_scale, w_scale)
 *     cast(conv_integer(x, w)) * scale                  ->  conv_integer(x, w, scale)
 *
 * x has one scale, and w has one, or one for each column or filter. Zero points carry over. */
#include "quantized.h"

static bool fuse_matmul_scale(trace *tracer, node *root, node *product, node *scale) {
    if (!is_call(product, "matmul_integer"))
        return false;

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

static bool fuse_conv_scale(trace *tracer, node *root, node *sums, node *scale) {
    if (!is_call(sums, "conv_integer") || sums->dtype != TN_I32 || conv_may_wrap(sums->operands[1]) ||
        !(has_one_element(&scale->shape) || is_per_channel(scale, sums)))
        return false;

    operand_array inputs = operands_of(sums);
    inputs.items[SUM_SCALE] = as_scalar_or_vector(tracer, scale);
    tracer->origin = sums->origin;
    return try_replace(tracer, root, call_on(tracer, sums->call.op, &inputs), sums);
}

bool fuse_integer_scales(trace *tracer, node *root) {
    for (int side = 0; side < 2 && is_call(root, "mul"); side++) {
        node *cast = root->operands[side], *scale = root->operands[!side];
        if (!is_call(cast, "cast") || cast->dtype != TN_F32 || !same_shape(&cast->shape, &root->shape))
            continue;
        if (fuse_matmul_scale(tracer, root, skip_reshapes(cast->operands[0]), scale) ||
            fuse_conv_scale(tracer, root, skip_aliases(cast->operands[0]), scale))
            return true;
    }
    return false;
}
