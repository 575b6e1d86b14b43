/* PyTorch exports atan2(y, x) as where(x < 0, where(y > 0, a + pi, a - pi), a), with a = atan(y / x). That is
 * NaN at the origin, which the spectrum of silence reaches, and -pi on the negative axis. */
#include <math.h>

#include "rules.h"

/* Even a model in f64 has the pi of f32. */
static bool is_near(trace *tracer, const term *tested, double number, const term *user) {
    return is_known_scalar(tested) &&
           fabs(real_in(tracer, tested) / number - 1) <= fmax(constant_tolerance(user), 0x1p-18);
}

static bool is_turned(trace *tracer, const term *tested, const term *angle, double turn) {
    if (is_call(tested, "sub"))
        return tested->operands[0] == angle && is_near(tracer, tested->operands[1], -turn, tested);
    for (int side = 0; side < 2 && is_call(tested, "add"); side++)
        if (tested->operands[side] == angle)
            return is_near(tracer, tested->operands[!side], turn, tested);
    return false;
}

static bool compares_with_zero(trace *tracer, const term *tested, const char *op, const term *x) {
    return is_call(tested, op) && tested->operands[0] == x && is_number(tracer, tested->operands[1], 0);
}

bool fuse_atan2(trace *tracer, term *root) {
    if (!is_call(root, "where"))
        return false;
    const term *turned = root->operands[IF_TRUE], *angle = root->operands[IF_FALSE];
    if (!is_call(turned, "where") || !is_call(angle, "atan2") || !is_number(tracer, angle->operands[1], 1) ||
        !is_call(angle->operands[0], "div") || !same_shape(&angle->shape, &root->shape))
        return false;
    term *y = angle->operands[0]->operands[0], *x = angle->operands[0]->operands[1];
    const term *is_above = turned->operands[CONDITION];
    if (!compares_with_zero(tracer, root->operands[CONDITION], "less", x) ||
        !(compares_with_zero(tracer, is_above, "greater", y) ||
          compares_with_zero(tracer, is_above, "greater_or_equal", y)))
        return false;
    if (!is_turned(tracer, turned->operands[IF_TRUE], angle, M_PI) ||
        !is_turned(tracer, turned->operands[IF_FALSE], angle, -M_PI))
        return false;
    tracer->origin = angle->origin;
    replace_anyway(root, binary(tracer, "atan2", y, x));
    return true;
}
