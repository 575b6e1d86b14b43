/* layer_normalization and rms_normalization from plain arithmetic, and the residual of the first. */
#include <float.h>

#include "rules.h"

typedef struct norm {
    term *x, *scale, *bias;
    term *mean_square;
    bool is_centred;
    int32_t axis;
    double epsilon;
} norm;

/* The first axis of the rows that `mean` averages in x, or -1 if it does anything else. */
static int32_t first_row_axis(const term *mean, const term *x) {
    const shape *whole = &x->shape, *kept = &mean->shape;
    if (!is_call(mean, "reduce_mean") || kept->rank != whole->rank)
        return -1;
    int32_t axis = 0;
    while (axis < whole->rank && kept->axes[axis] == whole->axes[axis])
        axis++;
    return axis < whole->rank && count_between(kept, axis, kept->rank) == 1 ? axis : -1;
}

static bool is_square_of(trace *tracer, const term *square, const term *x) {
    if (is_call(square, "mul"))
        return square->operands[0] == x && square->operands[1] == x;
    return is_call(square, "pow") && square->operands[0] == x && is_number(tracer, square->operands[1], 2) &&
           square->shape.rank == x->shape.rank;
}

static void look_for_centring(norm *found) {
    if (!is_call(found->x, "sub"))
        return;
    term *raw = found->x->operands[0], *mean = found->x->operands[1];
    found->is_centred = first_row_axis(mean, raw) == found->axis && mean->operands[0] == raw;
    if (found->is_centred)
        found->x = raw;
}

/* mean(x^2) + epsilon */
static bool match_radicand(trace *tracer, const term *sum, term *x, norm *found) {
    if (!is_call(sum, "add"))
        return false;
    int side = is_known_scalar(sum->operands[0]);
    term *mean = sum->operands[side], *epsilon = sum->operands[!side];
    int32_t axis = first_row_axis(mean, x);
    if (axis < 0 || !is_known_scalar(epsilon) || !is_square_of(tracer, mean->operands[0], x))
        return false;
    *found = (norm){.x = x, .mean_square = mean, .axis = axis, .epsilon = real_in(tracer, epsilon)};
    look_for_centring(found);
    return found->epsilon >= 0 && found->epsilon <= FLT_MAX;
}

static bool match_divisor(trace *tracer, const term *divisor, term *x, norm *found) {
    return is_call(divisor, "sqrt") && match_radicand(tracer, divisor->operands[0], x, found);
}

static bool match_factor(trace *tracer, const term *factor, term *x, norm *found) {
    if (is_call(factor, "pow") && is_number(tracer, factor->operands[1], -0.5))
        return match_radicand(tracer, factor->operands[0], x, found);
    return is_call(factor, "div") && is_number(tracer, factor->operands[0], 1) &&
           match_divisor(tracer, factor->operands[1], x, found);
}

static bool match_normalized(trace *tracer, const term *tested, norm *found) {
    if (is_call(tested, "div"))
        return match_divisor(tracer, tested->operands[1], tested->operands[0], found);
    for (int side = 0; side < 2 && is_call(tested, "mul"); side++)
        if (match_factor(tracer, tested->operands[side], tested->operands[!side], found))
            return true;
    return false;
}

/* Fusing changes the rounding, so this must not depend on the batch. What is computed in a run may have one
 * row only because the batch has. */
static bool is_same_for_each_row(const term *parameter, const norm *found) {
    const shape *x = &found->x->shape, *own = &parameter->shape;
    int32_t outer_rank = own->rank - (x->rank - found->axis);
    if (outer_rank > 0 && (parameter->follows_inputs || count_between(own, 0, outer_rank) != 1))
        return false;
    return broadcasts_to(own, x);
}

static bool match_scaled(trace *tracer, const term *tested, norm *found) {
    for (int side = 0; side < 2 && is_call(tested, "mul"); side++)
        if (match_normalized(tracer, tested->operands[side], found) &&
            is_same_for_each_row(tested->operands[!side], found)) {
            found->scale = tested->operands[!side];
            return true;
        }
    return match_normalized(tracer, tested, found);
}

static bool match_shifted(trace *tracer, const term *tested, norm *found) {
    for (int side = 0; side < 2 && is_call(tested, "add"); side++)
        if (match_scaled(tracer, tested->operands[side], found) && found->is_centred &&
            is_same_for_each_row(tested->operands[!side], found)) {
            found->bias = tested->operands[!side];
            return true;
        }
    return match_scaled(tracer, tested, found);
}

bool fuse_norm(trace *tracer, term *root) {
    norm found;
    if (!match_shifted(tracer, root, &found) || !same_shape(&root->shape, &found.x->shape))
        return false;
    tracer->origin = found.mean_square->origin;
    term *inputs[] = {found.x, found.scale ? found.scale : known_scalar(tracer, root->dtype, 1), found.bias};
    operation op = WITH(found.is_centred ? "layer_normalization" : "rms_normalization",
                        {"axis", tn_i64(found.axis - root->shape.rank)}, {"epsilon", tn_f64(found.epsilon)});
    return replace_with(tracer, root, call(tracer, op, (term_list){inputs, found.bias ? 3 : 2}),
                        found.mean_square);
}

bool fuse_norm_residual(trace *tracer, term *root) {
    enum { X, SCALE, BIAS, RESIDUAL };
    term *sum = root->operands[X];
    if (!is_call(root, "layer_normalization") || operand_of(root, RESIDUAL) || !is_call(sum, "add"))
        return false;
    int side = !same_shape(&sum->operands[0]->shape, &sum->shape);
    term *x = sum->operands[side], *residual = sum->operands[!side];
    if (!same_shape(&x->shape, &sum->shape))
        return false;
    term *fused =
        call(tracer, root->call.op, TERMS(x, root->operands[SCALE], operand_of(root, BIAS), residual));
    return replace_with(tracer, root, fused, sum);
}
