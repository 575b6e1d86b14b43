/* softmax and log_softmax from plain arithmetic. As one call, a log-probability near 0 also keeps its digits.
 */
#include "rules.h"

/* The one axis that a call of `op` reduces in x and keeps, or -1. */
static int32_t reduced_axis(const term *reduction, const char *op, const term *x) {
    if (!is_call(reduction, op) || reduction->operands[0] != x || reduction->shape.rank != x->shape.rank)
        return -1;
    int32_t found = -1;
    for (int32_t axis = 0; axis < x->shape.rank; axis++) {
        if (reduction->shape.axes[axis] == x->shape.axes[axis])
            continue;
        if (found >= 0)
            return -1;
        found = axis;
    }
    return found;
}

/* `shifted` must be x - max(x), and `sum` that of its exponentials. */
static bool fuse_parts(trace *tracer, term *root, const char *op, const term *shifted, const term *sum) {
    if (!is_call(shifted, "sub") || !is_call(sum, "reduce_sum"))
        return false;
    term *x = shifted->operands[0];
    const term *exponentials = sum->operands[0];
    int32_t axis = reduced_axis(shifted->operands[1], "reduce_max", x);
    if (axis < 0 || !is_call(exponentials, "exp") || exponentials->operands[0] != shifted ||
        reduced_axis(sum, "reduce_sum", exponentials) != axis)
        return false;
    tracer->origin = exponentials->origin;
    return replace_with(tracer, root, call(tracer, WITH(op, {"axis", tn_i64(axis)}), TERMS(x)), exponentials);
}

bool fuse_softmax(trace *tracer, term *root) {
    const term *left = root->operands[0], *right = operand_of(root, 1);
    if (is_call(root, "div") && is_call(left, "exp"))
        return fuse_parts(tracer, root, "softmax", left->operands[0], right);
    if (is_call(root, "sub") && is_call(right, "log"))
        return fuse_parts(tracer, root, "log_softmax", left, right->operands[0]);
    return false;
}
