/*     attention(q, k, v, mask)      ->  matmul(softmax(matmul(q * scale, k') + mask), v)
 *     layer_normalization(x, s, b)  ->  c / sqrt(mean(c * c) + epsilon) * s + b, with c = x - mean(x)
 *     rms_normalization(x, s)       ->  the same with c = x, and no b
 *
 * Attention is split if the higher backend takes a product. A norm has no product, and is split only if
 * higher backends take all of its calls. A 16-bit call is split in f32, so that it still rounds once. */
#include "split.h"

#include <math.h>

#include "ranking.h"
#include "rewrite.h"

enum { BATCH, HEADS, SEQUENCE, WIDTH };

static tn_dtype working_dtype(const node *composite) {
    return composite->dtype == TN_F64 ? TN_F64 : TN_F32;
}

static node *widened(trace *tracer, node *x, const node *composite) {
    return cast_to(tracer, x, working_dtype(composite));
}

/* ---- Attention ---- */

static node *with_past(trace *tracer, node *past, node *x) {
    return past && !dim_is(past->shape.axes[SEQUENCE], 0) ? concatenated(tracer, NODES(past, x), SEQUENCE)
                                                          : x;
}

/* where(is_seen, mask, -inf), where a NULL mask is 0. */
static node *hide_unseen(trace *tracer, node *is_seen, node *mask, tn_dtype dtype) {
    node *seen = mask ? mask : folded_scalar(tracer, dtype, 0);
    return call(tracer, OP("where"), NODES(is_seen, seen, folded_scalar(tracer, dtype, -INFINITY)));
}

/* What is added to the scores, or NULL. */
static node *additive_mask(trace *tracer, const node *attention, dim keys) {
    tn_dtype dtype = working_dtype(attention);
    node *mask = operand_of(attention, MASK);
    if (mask)
        mask = mask->dtype == TN_BOOL ? hide_unseen(tracer, mask, NULL, dtype)
                                      : widened(tracer, mask, attention);
    if (!attr_of(attention, "is_causal").i)
        return mask;

    dim queries = attention->shape.axes[SEQUENCE];
    dim past = dim_sub(keys, attention->operands[K]->shape.axes[SEQUENCE]);
    node *last_seen =
        reshaped(tracer, range(tracer, TN_I64, queries, past, fixed(1)), SHAPE(queries, fixed(1)));
    node *is_seen =
        binary(tracer, "less_or_equal", range(tracer, TN_I64, keys, fixed(0), fixed(1)), last_seen);
    return hide_unseen(tracer, is_seen, mask, dtype);
}

/* A query that sees no key gives zeros, where softmax gives NaN. */
static node *with_zeros_for_blind_queries(trace *tracer, node *y, node *mask) {
    tn_value last_axis = mask->shape.rank > 0 ? tn_i64(-1) : tn_none();
    node *row_max = call(tracer, OP_WITH("reduce_max", {"axes", last_axis}), NODES(mask));
    node *is_blind = with_scalar(tracer, "equal", row_max, -INFINITY);
    return call(tracer, OP("where"), NODES(is_blind, folded_scalar(tracer, y->dtype, 0), y));
}

/* The queries of all the heads that share a key head become the rows of one matrix. */
static node *product_by_groups(trace *tracer, node *rows, node *shared) {
    const dim *axes = rows->shape.axes;
    dim groups = shared->shape.axes[HEADS];
    dim group_rows = dim_mul(dim_div(axes[HEADS], groups), axes[SEQUENCE]);
    node *grouped = reshaped(tracer, rows, SHAPE(axes[BATCH], groups, group_rows, axes[WIDTH]));
    node *product = binary(tracer, "matmul", grouped, shared);
    return reshaped(tracer, product,
                    SHAPE(axes[BATCH], axes[HEADS], axes[SEQUENCE], shared->shape.axes[WIDTH]));
}

/* Sets the plain form of each of attention's outputs. */
static void spell_attention(trace *tracer, const node *attention, node **outputs) {
    node *k = outputs[1] = with_past(tracer, operand_of(attention, PAST_KEY), attention->operands[K]);
    node *v = outputs[2] = with_past(tracer, operand_of(attention, PAST_VALUE), attention->operands[V]);
    node *mask = additive_mask(tracer, attention, k->shape.axes[SEQUENCE]);

    node *q = with_scalar(tracer, "mul", widened(tracer, attention->operands[Q], attention),
                          attention_scale(attention));
    node *scores = product_by_groups(tracer, q, last_axes_swapped(tracer, widened(tracer, k, attention)));
    node *probs = unary(tracer, "softmax", mask ? binary(tracer, "add", scores, mask) : scores);
    node *y = product_by_groups(tracer, probs, widened(tracer, v, attention));

    /* A causal mask alone always shows the first key. */
    if (mask && operand_of(attention, MASK))
        y = with_zeros_for_blind_queries(tracer, y, mask);
    outputs[0] = cast_to(tracer, y, attention->dtype);
}

/* Only fusion makes the forms of version 2. */
static bool is_plain_attention(const node *x) {
    return is_call(x, "attention") && !operand_of(x, KEEP) && attr_of(x, "softmax").type == TN_VALUE_NONE &&
           !is_empty(&x->operands[K]->shape);
}

/* ---- Norms ---- */

static bool is_plain_norm(const node *x) {
    enum { RESIDUAL = 3 };
    return (is_call(x, "layer_normalization") || is_call(x, "rms_normalization")) &&
           x->call.output_count == 1 && !operand_of(x, RESIDUAL);
}

static node *row_means(trace *tracer, node *x, const node *norm) {
    tn_value given = attr_of(norm, "axis");
    int32_t first = checked_axis(given.type == TN_VALUE_NONE ? -1 : given.i, x->shape.rank);
    int64_t axes[TN_MAX_RANK];
    for (int32_t axis = first; axis < x->shape.rank; axis++)
        axes[axis - first] = axis;
    return call(tracer, OP_WITH("reduce_mean", {"axes", tn_list(axes, (uint32_t)(x->shape.rank - first))}),
                NODES(x));
}

static node *spell_norm(trace *tracer, const node *norm) {
    enum { X, SCALE, BIAS };
    tn_value epsilon = attr_of(norm, "epsilon");
    node *x = widened(tracer, norm->operands[X], norm);
    if (is_call(norm, "layer_normalization"))
        x = binary(tracer, "sub", x, row_means(tracer, x, norm));

    node *mean_square = row_means(tracer, binary(tracer, "mul", x, x), norm);
    node *radicand =
        with_scalar(tracer, "add", mean_square, epsilon.type == TN_VALUE_NONE ? 1e-5 : epsilon.f);
    node *y = binary(tracer, "div", x, unary(tracer, "sqrt", radicand));
    y = binary(tracer, "mul", y, widened(tracer, norm->operands[SCALE], norm));
    if (operand_of(norm, BIAS))
        y = binary(tracer, "add", y, widened(tracer, norm->operands[BIAS], norm));
    return cast_to(tracer, y, norm->dtype);
}

/* ---- Deciding ---- */

/* Whether the first backend that lists `op` is one for whose sake the composite may be split. This reads only
 * the lists of kernels, so that no nodes are built in the usual case. */
static bool has_a_gainer(trace *tracer, const char *op, const node *composite, const ranked *runner) {
    const ranked *gainer =
        first_with_kernel(tracer->tenon, op, working_dtype(composite), allowed_devices(tracer, composite));
    if (!gainer || !runner)
        return gainer != NULL;
    if (!outranks(gainer, runner))
        return false;

    /* A backend that has the composite too, and comes no earlier for it, was passed over on purpose. */
    for (const ranked *later = runner; later; later = next_ranked(tracer->tenon, later))
        if (later->backend == gainer->backend && later->device == gainer->device)
            return !later->has_kernel;
    return true;
}

/* The plain calls lie between `before` and the composite. */
static bool suits_higher_backend(trace *tracer, const node *before, const node *composite,
                                 const ranked *runner) {
    bool gains_product = false, gains_all = true;
    for (const node *plain = before->next; plain != composite; plain = plain->next) {
        if (plain->kind != CALL)
            continue;
        if (!runner_of(tracer, plain))
            return false;
        bool is_above = runs_above(tracer, plain, runner);
        gains_product |= is_above && is_call(plain, "matmul");
        gains_all &= is_above;
    }
    return gains_product || gains_all;
}

static void try_split(trace *tracer, node *composite, const char *main_op) {
    const ranked *runner = runner_of(tracer, composite);
    if (!has_a_gainer(tracer, main_op, composite, runner))
        return;

    const node *before = composite->previous;
    node *plain[TN_MAX_OUTPUTS];
    set_failure_subject(composite->origin->subject);
    tracer->insert_before = composite;
    tracer->origin = composite->origin;
    if (is_call(composite, "attention"))
        spell_attention(tracer, composite, plain);
    else
        plain[0] = spell_norm(tracer, composite);
    if (!suits_higher_backend(tracer, before, composite, runner))
        return;

    /* The later outputs hold uses of the first, so they go before it. */
    for (int32_t i = composite->call.output_count - 1; i >= 0; i--)
        if (!is_dead(composite->call.outputs[i]))
            force_replace(composite->call.outputs[i], plain[i]);
}

void split_composites(trace *tracer) {
    tracer->folding = FOLD_NEVER;
    for (node *next = tracer->first; next; next = next->next) {
        if (is_dead(next) || next->kind != CALL || is_empty(&next->shape))
            continue;
        if (is_plain_attention(next))
            try_split(tracer, next, "matmul");
        else if (is_plain_norm(next))
            try_split(tracer, next, "reduce_mean");
    }
    set_failure_subject(NULL);
}
