/* Attention absorbs what a model does to its inputs.
 *
 * fuse_attention_scale:
 *
 *     attention(q * a, k * b, v, scale)  ->  attention(q, k, v, scale * a * b)
 *
 * fuse_grouped_heads, where repeat gives each head of k and v several times in a row:
 *
 *     attention(q, repeat(k), repeat(v))  ->  attention(q, k, v)
 */
#include "rewrite.h"

/* Matches reshapes and transposes of unscaled * factor, in which each node has a single use. Returns the same
 * view of `unscaled`, and multiplies `scale` by the factor. Without a match, returns `view`. */
static node *without_scale(trace *tracer, node *view, double *scale) {
    node *unscaled;
    double factor;
    if (view->use_count != 1)
        return view;
    if (match_scale(view, &unscaled, &factor)) {
        *scale *= factor;
        return unscaled;
    }

    if (view->kind != RESHAPE && view->kind != TRANSPOSE)
        return view;
    unscaled = without_scale(tracer, view->operands[0], scale);
    if (unscaled == view->operands[0])
        return view;
    return remade(tracer, view, NODES(unscaled));
}

bool fuse_attention_scale(trace *tracer, node *root) {
    if (!is_call(root, "attention"))
        return false;
    node *q = root->operands[Q];
    node *k = root->operands[K];
    node *past_key = operand_of(root, PAST_KEY);
    double scale = 1;

    /* The factor of k does not apply to past keys, so with those it must stay where it is. */
    node *new_q = without_scale(tracer, q, &scale);
    node *new_k = past_key ? k : without_scale(tracer, k, &scale);
    if (new_q == q && new_k == k)
        return false;
    scale *= attention_scale(root);
    if (!is_usable_scale(scale))
        return false;

    operand_array inputs = operands_of(root);
    inputs.items[Q] = new_q;
    inputs.items[K] = new_k;
    node *fused = call_on(tracer, with_attr(tracer, root->call.op, "scale", tn_f64(scale)), &inputs);
    return try_replace(tracer, root, fused, new_q == q ? k : q);
}

/* Matches a reshape of expand([batch, heads, 1, keys, width]), and returns the heads before they are
 * repeated. Otherwise NULL. */
static node *without_repeats(trace *tracer, node *repeated) {
    enum { REPEATS = 2, RANK = 5 };
    const node *expansion = skip_reshapes(repeated);
    if (expansion->kind != EXPAND || expansion->shape.rank != RANK)
        return NULL;

    const dim *axes = expansion->shape.axes;
    shape merged =
        SHAPE(axes[BATCH], dim_mul(axes[HEADS], axes[REPEATS]), axes[REPEATS + 1], axes[REPEATS + 2]);
    shape once = expansion->shape;
    once.axes[REPEATS] = fixed(1);
    if (!same_shape(&repeated->shape, &merged) || !same_shape(&expansion->operands[0]->shape, &once))
        return NULL;

    merged.axes[HEADS] = axes[HEADS];
    return reshaped(tracer, expansion->operands[0], merged);
}

bool fuse_grouped_heads(trace *tracer, node *root) {
    if (!is_call(root, "attention") || operand_of(root, PAST_KEY))
        return false;

    operand_array inputs = operands_of(root);
    node *k = inputs.items[K] = without_repeats(tracer, root->operands[K]);
    node *v = inputs.items[V] = without_repeats(tracer, root->operands[V]);
    if (!k || !v || !dim_equal(k->shape.axes[HEADS], v->shape.axes[HEADS]))
        return false;
    return try_replace(tracer, root, call_on(tracer, root->call.op, &inputs), NULL);
}
