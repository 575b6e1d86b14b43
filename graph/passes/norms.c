/* fuse_norm, with c = x - mean(x), and each mean over the same trailing axes:
 *
 *     c / sqrt(mean(c^2) + epsilon) * scale + bias  ->  layer_normalization(x, scale, bias)
 *     x / sqrt(mean(x^2) + epsilon) * scale         ->  rms_normalization(x, scale)
 *
 * The scale and the bias may be missing, and the division may be a product with the reciprocal.
 *
 * fuse_norm_residual:
 *
 *     norm(x + residual, ...)  ->  norm(x, ..., residual)
 */
#include <float.h>

#include "rewrite.h"

typedef struct norm_match {
    node *x, *scale, *bias;
    node *mean_square;
    bool is_centred;
    int32_t axis;
    double epsilon;
} norm_match;

/* If `mean` averages all the axes of x from some axis on, and keeps them with length 1, returns that axis.
 * Otherwise -1. */
static int32_t first_row_axis(const node *mean, const node *x) {
    const shape *full = &x->shape;
    const shape *kept = &mean->shape;
    if (!is_call(mean, "reduce_mean") || kept->rank != full->rank)
        return -1;

    int32_t axis = 0;
    while (axis < full->rank && dim_equal(kept->axes[axis], full->axes[axis]))
        axis++;
    return axis < full->rank && dim_is(numel_between(kept, axis, kept->rank), 1) ? axis : -1;
}

static bool is_square_of(const node *square, const node *x) {
    if (is_call(square, "mul"))
        return square->operands[0] == x && square->operands[1] == x;
    return is_call(square, "pow") && square->operands[0] == x && is_scalar_equal(square->operands[1], 2) &&
           square->shape.rank == x->shape.rank;
}

/* If the normalised value is raw - mean(raw), the match becomes a layer norm of `raw`. */
static void match_centring(norm_match *match) {
    if (!is_call(match->x, "sub"))
        return;
    node *raw = match->x->operands[0];
    node *mean = match->x->operands[1];
    match->is_centred = first_row_axis(mean, raw) == match->axis && mean->operands[0] == raw;
    if (match->is_centred)
        match->x = raw;
}

/* mean(x^2) + epsilon */
static bool match_radicand(const node *sum, node *x, norm_match *match) {
    if (!is_call(sum, "add"))
        return false;
    int mean_side = is_folded_scalar(sum->operands[0]) ? 1 : 0;
    node *mean = sum->operands[mean_side];
    node *epsilon = sum->operands[!mean_side];
    int32_t axis = first_row_axis(mean, x);
    if (axis < 0 || !is_folded_scalar(epsilon) || !is_square_of(mean->operands[0], x))
        return false;

    *match = (norm_match){.x = x, .mean_square = mean, .axis = axis, .epsilon = scalar_value(epsilon)};
    match_centring(match);
    return match->epsilon >= 0 && match->epsilon <= FLT_MAX;
}

/* sqrt(radicand) */
static bool match_divisor(const node *divisor, node *x, norm_match *match) {
    return is_call(divisor, "sqrt") && match_radicand(divisor->operands[0], x, match);
}

/* radicand^-0.5, or 1 / divisor */
static bool match_factor(const node *factor, node *x, norm_match *match) {
    if (is_call(factor, "pow") && is_scalar_equal(factor->operands[1], -0.5))
        return match_radicand(factor->operands[0], x, match);
    return is_call(factor, "div") && is_scalar_equal(factor->operands[0], 1) &&
           match_divisor(factor->operands[1], x, match);
}

/* x / divisor, or x * factor */
static bool match_normalized(const node *y, norm_match *match) {
    if (is_call(y, "div"))
        return match_divisor(y->operands[1], y->operands[0], match);
    for (int side = 0; side < 2 && is_call(y, "mul"); side++)
        if (match_factor(y->operands[side], y->operands[!side], match))
            return true;
    return false;
}

/* Whether a scale or a bias is shared by all rows. A parameter that depends on the inputs may have one row
 * only because the batch is 1. Fusion changes the rounding, and so must not depend on the batch. */
static bool is_same_for_each_row(const node *parameter, const norm_match *match) {
    const shape *x = &match->x->shape;
    const shape *dims = &parameter->shape;
    int32_t outer_rank = dims->rank - (x->rank - match->axis);
    if (outer_rank > 0 && (parameter->depends_on_inputs || !dim_is(numel_between(dims, 0, outer_rank), 1)))
        return false;
    return broadcasts_to(dims, x);
}

/* normalized * scale, or normalized alone */
static bool match_scaled(const node *y, norm_match *match) {
    for (int side = 0; side < 2 && is_call(y, "mul"); side++)
        if (match_normalized(y->operands[side], match) && is_same_for_each_row(y->operands[!side], match)) {
            match->scale = y->operands[!side];
            return true;
        }
    return match_normalized(y, match);
}

/* scaled + bias, or scaled alone. Only a layer norm has a bias. */
static bool match_shifted(const node *y, norm_match *match) {
    for (int side = 0; side < 2 && is_call(y, "add"); side++)
        if (match_scaled(y->operands[side], match) && match->is_centred &&
            is_same_for_each_row(y->operands[!side], match)) {
            match->bias = y->operands[!side];
            return true;
        }
    return match_scaled(y, match);
}

bool fuse_norm(trace *tracer, node *root) {
    norm_match match;
    if (!match_shifted(root, &match) || !same_shape(&root->shape, &match.x->shape))
        return false;

    tracer->origin = match.mean_square->origin;
    node *scale = match.scale ? match.scale : folded_scalar(tracer, root->dtype, 1);
    node *inputs[] = {match.x, scale, match.bias};
    operation op =
        OP_WITH(match.is_centred ? "layer_normalization" : "rms_normalization",
                {"axis", tn_i64(match.axis - root->shape.rank)}, {"epsilon", tn_f64(match.epsilon)});
    return try_replace(tracer, root, call(tracer, op, (node_list){inputs, match.bias ? 3 : 2}),
                       match.mean_square);
}

int32_t residual_input_of(const node *norm) {
    enum { OF_RMS_NORM = 2, OF_LAYER_NORM = 3 };
    if (is_call(norm, "rms_normalization"))
        return OF_RMS_NORM;
    return is_call(norm, "layer_normalization") ? OF_LAYER_NORM : 0;
}

bool fuse_norm_residual(trace *tracer, node *root) {
    node *sum = root->operands[0];
    int32_t residual_input = residual_input_of(root);
    if (residual_input == 0 || operand_of(root, residual_input) || !is_call(sum, "add"))
        return false;

    /* The residual may be broadcast, but x may not. */
    int x_side = same_shape(&sum->operands[0]->shape, &sum->shape) ? 0 : 1;
    node *x = sum->operands[x_side];
    node *residual = sum->operands[!x_side];
    if (!same_shape(&x->shape, &sum->shape))
        return false;

    operand_array inputs = operands_of(root);
    inputs.items[0] = x;
    inputs.items[residual_input] = residual;
    return try_replace(tracer, root, call_on(tracer, root->call.op, &inputs), sum);
}
