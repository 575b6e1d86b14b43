/* For matmul, linear and conv in f32, with w in f16 or bf16:
 *
 *     op(x, view(cast(w, f32)), ...)  ->  op(x, view(w), ...)
 *
 * The view is any chain of reshapes and transposes. So weights stay 16-bit in memory. The same goes for the
 * scales of linear_blocked, and its zero points if they are floats. */
#include "rewrite.h"

/* Applies to `new_source` the chain of views that leads from `source` to `view`. */
static node *rebuild_views(trace *tracer, const node *view, const node *source, node *new_source) {
    if (view == source)
        return new_source;
    node *operand = rebuild_views(tracer, view->operands[0], source, new_source);
    return remade(tracer, view, NODES(operand));
}

/* The cast from 16 bits behind a chain of views, or NULL. */
static const node *cast_behind(const node *x) {
    while (x->kind == RESHAPE || x->kind == TRANSPOSE)
        x = x->operands[0];
    bool is_widening =
        is_call(x, "cast") && (x->operands[0]->dtype == TN_F16 || x->operands[0]->dtype == TN_BF16);
    return is_widening ? x : NULL;
}

bool fuse_weight_cast(trace *tracer, node *root) {
    enum { W = 1, SCALES, ZERO_POINTS };
    bool is_blocked = is_call(root, "linear_blocked");
    bool has_weights = is_call(root, "matmul") || is_call(root, "linear") || is_call(root, "conv");
    if (!(has_weights || is_blocked) || root->dtype != TN_F32)
        return false;

    operand_array inputs = operands_of(root);
    node **weights = &inputs.items[is_blocked ? SCALES : W], **zero_points = &inputs.items[ZERO_POINTS];
    const node *cast = cast_behind(*weights);
    if (!cast)
        return false;
    *weights = rebuild_views(tracer, *weights, cast, cast->operands[0]);

    if (is_blocked && *zero_points && (*zero_points)->dtype != TN_U8) {
        const node *other = cast_behind(*zero_points);
        if (!other || other->operands[0]->dtype != (*weights)->dtype)
            return false;
        *zero_points = rebuild_views(tracer, *zero_points, other, other->operands[0]);
    }
    return try_replace(tracer, root, call_on(tracer, root->call.op, &inputs), cast);
}
