/* With a = atan2(y / x, 1), which is how the IR spells atan:
 *
 *     where(x < 0, where(y > 0, a + pi, a - pi), a)  ->  atan2(y, x)
 *
 * The inner test may be y >= 0. PyTorch exports atan2 in this form, which is NaN at the origin, where the
 * spectrum of silence lies, and -pi on the negative axis. So this pass corrects results, and never declines
 * for the sake of the ranking. */
#include <math.h>

#include "rewrite.h"

/* Even a model in f64 has the pi of f32, so the tolerance is at least that of f32. */
static bool is_near(const node *x, double number, const node *user) {
    double tolerance = fmax(constant_tolerance(user), F32_CONSTANT_TOLERANCE);
    return is_folded_scalar(x) && fabs(scalar_value(x) / number - 1) <= tolerance;
}

/* angle + turn, turn + angle, or angle - (-turn) */
static bool is_turned(const node *x, const node *angle, double turn) {
    if (is_call(x, "sub"))
        return x->operands[0] == angle && is_near(x->operands[1], -turn, x);
    for (int side = 0; side < 2 && is_call(x, "add"); side++)
        if (x->operands[side] == angle)
            return is_near(x->operands[!side], turn, x);
    return false;
}

/* op(x, 0) */
static bool compares_with_zero(const node *condition, const char *op, const node *x) {
    return is_call(condition, op) && condition->operands[0] == x &&
           is_scalar_equal(condition->operands[1], 0);
}

bool fuse_atan2(trace *tracer, node *root) {
    if (!is_call(root, "where"))
        return false;
    const node *turned = root->operands[IF_TRUE];
    const node *angle = root->operands[IF_FALSE];
    if (!is_call(turned, "where") || !is_call(angle, "atan2") || !is_scalar_equal(angle->operands[1], 1) ||
        !is_call(angle->operands[0], "div") || !same_shape(&angle->shape, &root->shape))
        return false;

    node *y = angle->operands[0]->operands[0];
    node *x = angle->operands[0]->operands[1];
    const node *y_test = turned->operands[CONDITION];
    bool tests_y =
        compares_with_zero(y_test, "greater", y) || compares_with_zero(y_test, "greater_or_equal", y);
    if (!tests_y || !compares_with_zero(root->operands[CONDITION], "less", x))
        return false;
    if (!is_turned(turned->operands[IF_TRUE], angle, M_PI) ||
        !is_turned(turned->operands[IF_FALSE], angle, -M_PI))
        return false;

    tracer->origin = angle->origin;
    force_replace(root, binary(tracer, "atan2", y, x));
    return true;
}
