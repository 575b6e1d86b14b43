/* With s = x - max(x), and the maximum and the sum over the same single axis:
 *
 *     exp(s) / sum(exp(s))   ->  softmax(x)
 *     s - log(sum(exp(s)))   ->  log_softmax(x)
 *
 * As one call, a log-probability near 0 also keeps its digits. */
#include "rewrite.h"

/* Matches op(x) that reduces a single axis and keeps it with length 1. Returns that axis, or -1. */
static int32_t reduced_axis(const node *reduction, const char *op, const node *x) {
    if (!is_call(reduction, op) || reduction->operands[0] != x || reduction->shape.rank != x->shape.rank)
        return -1;

    int32_t found = -1;
    for (int32_t axis = 0; axis < x->shape.rank; axis++) {
        if (dim_equal(reduction->shape.axes[axis], x->shape.axes[axis]))
            continue;
        if (found >= 0)
            return -1;
        found = axis;
    }
    return found;
}

/* Matches shifted = x - max(x) and sum = sum(exp(shifted)), and replaces `root` by op(x). */
static bool fuse_parts(trace *tracer, node *root, const char *op, const node *shifted, const node *sum) {
    if (!is_call(shifted, "sub") || !is_call(sum, "reduce_sum"))
        return false;

    node *x = shifted->operands[0];
    const node *exponentials = sum->operands[0];
    int32_t axis = reduced_axis(shifted->operands[1], "reduce_max", x);
    if (axis < 0 || !is_call(exponentials, "exp") || exponentials->operands[0] != shifted ||
        reduced_axis(sum, "reduce_sum", exponentials) != axis)
        return false;

    tracer->origin = exponentials->origin;
    return try_replace(tracer, root, call(tracer, OP_WITH(op, {"axis", tn_i64(axis)}), NODES(x)),
                       exponentials);
}

bool fuse_softmax(trace *tracer, node *root) {
    const node *left = root->operands[0];
    const node *right = operand_of(root, 1);
    if (is_call(root, "div") && is_call(left, "exp"))
        return fuse_parts(tracer, root, "softmax", left->operands[0], right);
    if (is_call(root, "sub") && is_call(right, "log"))
        return fuse_parts(tracer, root, "log_softmax", left, right->operands[0]);
    return false;
}
