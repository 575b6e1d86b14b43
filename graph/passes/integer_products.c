/* linear_integer, from an 8-bit product and its scales. */
#include "rules.h"

static term *flat(trace *tracer, term *x) {
    if (!x)
        return NULL;
    return reshaped(tracer, x, elements_in(x) == 1 ? (shape){0} : SHAPE(elements_in(x)));
}

/* cast(matmul_integer(x, w)) * scale, where the scale is often that of x times that of w. */
static bool fuse_scale(trace *tracer, term *root, term *cast, term *scale) {
    if (!is_call(cast, "cast") || cast->dtype != TN_F32 || !same_shape(&cast->shape, &root->shape))
        return false;
    term *product = under_reshapes(cast->operands[0]);
    if (!is_call(product, "matmul_integer"))
        return false;
    term *x = product->operands[0], *w = product->operands[1];
    term *x_zero_point = operand_of(product, 2), *w_zero_point = operand_of(product, 3);
    if (w->shape.rank != 2 || (x_zero_point && elements_in(x_zero_point) != 1))
        return false;
    /* MatMulInteger's sum wraps, and linear_integer's does not. */
    if (w->shape.axes[0] > INT32_MAX / (255 * 255))
        return false;
    if (elements_in(scale) != 1 && !is_row_for(scale, product, root))
        return false;

    term *x_scale = known_scalar(tracer, TN_F32, 1), *w_scale = scale;
    for (int side = 1; side >= 0 && is_call(scale, "mul"); side--)
        if (elements_in(scale->operands[side]) == 1) {
            x_scale = scale->operands[side];
            w_scale = scale->operands[!side];
        }
    tracer->origin = product->origin;
    term *fused = call(tracer, PLAIN("linear_integer"),
                       TERMS(x, w, flat(tracer, x_scale), flat(tracer, w_scale), flat(tracer, x_zero_point),
                             flat(tracer, w_zero_point)));
    return replace_with(tracer, root, fused, product);
}

bool fuse_integer_scales(trace *tracer, term *root) {
    if (!is_call(root, "mul"))
        return false;
    term *a = root->operands[0], *b = root->operands[1];
    return fuse_scale(tracer, root, a, b) || fuse_scale(tracer, root, b, a);
}

static bool is_dequantized(const term *tested) {
    return is_call(tested, "dequantize_linear") && tested->dtype == TN_F32 &&
           tn_dtype_size(tested->operands[0]->dtype) == 1;
}

/* Whether the weights have one scale, or one for each place along this axis. */
static bool has_scales_along(const term *dequantized, int32_t axis) {
    tn_value given = attr_of(dequantized, "axis");
    int64_t along = given.type == TN_VALUE_NONE ? 1 : given.i;
    return elements_in(dequantized->operands[1]) == 1 || checked_axis(along, 2) == axis;
}

/* dequantize(x) times dequantize(w) */
bool fuse_dequantized_factors(trace *tracer, term *root) {
    enum { VALUES, SCALE, ZERO_POINT };
    if (!is_call(root, "matmul"))
        return false;
    term *left = root->operands[0], *right = root->operands[1];
    bool is_transposed = right->kind == TRANSPOSE;
    const term *x = under_reshapes(left), *w = is_transposed ? right->operands[0] : right;
    if (!is_dequantized(x) || !is_dequantized(w) || w->shape.rank != 2 ||
        elements_in(x->operands[SCALE]) != 1)
        return false;
    if (!has_scales_along(w, is_transposed ? 0 : 1))
        return false;
    term *weights = is_transposed ? last_axes_swapped(tracer, w->operands[VALUES]) : w->operands[VALUES];
    term *fused = call(tracer, PLAIN("linear_integer"),
                       TERMS(reshaped(tracer, x->operands[VALUES], left->shape), weights,
                             flat(tracer, x->operands[SCALE]), flat(tracer, w->operands[SCALE]),
                             flat(tracer, x->operands[ZERO_POINT]), flat(tracer, w->operands[ZERO_POINT])));
    return replace_with(tracer, root, fused, w);
}
