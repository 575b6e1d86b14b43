/*     attention(q, k, v, mask)      ->  matmul(softmax(matmul(q * scale, k') + mask), v)
 *     linear_blocked(x, w, bias)    ->  matmul(dequantized_rows(w), x')' + bias
 *     layer_normalization(x, s, b)  ->  c / sqrt(mean(c * c) + epsilon) * s + b, with c = x - mean(x)
 *     rms_normalization(x, s)       ->  the same with c = x, and no b
 */
#include "plain_forms.h"

#include "graph/ir/blocked.h"
#include "rewrite.h"

static node *widened(trace *tracer, node *x, const node *composite) {
    return cast_to(tracer, x, working_dtype(composite));
}

static int64_t integer_attr(const node *composite, const char *name, int64_t by_default) {
    tn_value given = attr_of(composite, name);
    return given.type == TN_VALUE_NONE ? by_default : given.i;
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

/* The key lengths, as i64 [batch, 1, 1, 1]. */
static node *lengths_of(trace *tracer, const node *attention) {
    node *lengths = cast_to(tracer, attention->operands[KEY_LENGTHS], TN_I64);
    return reshaped(tracer, lengths, SHAPE(node_numel(lengths), fixed(1), fixed(1), fixed(1)));
}

/* The same through a gather, which fails the run as attention does if a length is outside 0 to `keys`. */
static node *checked_lengths_of(trace *tracer, const node *attention, dim keys) {
    node *lengths = lengths_of(tracer, attention);
    node *too_long = folded_scalar(tracer, TN_I64, (double)MAX_NUMEL);
    node *indices =
        call(tracer, OP("where"), NODES(with_scalar(tracer, "less", lengths, 0), too_long, lengths));
    return binary(tracer, "gather", range(tracer, TN_I64, dim_add(keys, fixed(1)), fixed(0), fixed(1)),
                  indices);
}

/* Each query's position among the keys plus `shift`, as a column. */
static node *query_positions(trace *tracer, const node *attention, dim keys, int64_t shift) {
    dim queries = attention->shape.axes[SEQUENCE];
    bool has_lengths = operand_of(attention, KEY_LENGTHS);
    dim first = has_lengths ? dim_sub(fixed(0), queries)
                            : dim_sub(keys, attention->operands[K]->shape.axes[SEQUENCE]);
    node *positions = range(tracer, TN_I64, queries, dim_add(first, fixed(shift)), fixed(1));
    positions = reshaped(tracer, positions, SHAPE(queries, fixed(1)));
    return has_lengths ? binary(tracer, "add", positions, lengths_of(tracer, attention)) : positions;
}

/* What is added to the scores, or NULL. */
static node *additive_mask(trace *tracer, const node *attention, dim keys) {
    tn_dtype dtype = working_dtype(attention);
    node *mask = operand_of(attention, MASK);
    if (mask)
        mask = mask->dtype == TN_BOOL ? hide_unseen(tracer, mask, NULL, dtype)
                                      : widened(tracer, mask, attention);

    node *key = range(tracer, TN_I64, keys, fixed(0), fixed(1));
    int64_t left = integer_attr(attention, "left_window_size", -1);
    int64_t right = attr_of(attention, "is_causal").i ? 0 : integer_attr(attention, "right_window_size", -1);
    if (operand_of(attention, KEY_LENGTHS)) {
        node *lengths = checked_lengths_of(tracer, attention, keys);
        mask = hide_unseen(tracer, binary(tracer, "less", key, lengths), mask, dtype);
    }
    if (left >= 0 && left < MAX_NUMEL) {
        node *first_seen = query_positions(tracer, attention, keys, -left);
        mask = hide_unseen(tracer, binary(tracer, "less_or_equal", first_seen, key), mask, dtype);
    }
    if (right >= 0 && right < MAX_NUMEL) {
        node *last_seen = query_positions(tracer, attention, keys, right);
        mask = hide_unseen(tracer, binary(tracer, "less_or_equal", key, last_seen), mask, dtype);
    }
    return mask;
}

/* The unused part of a cache may hold NaN, which neither a mask nor a weight of 0 would hide. */
static node *with_zeros_past_lengths(trace *tracer, node *cache, const node *attention) {
    if (!operand_of(attention, KEY_LENGTHS))
        return cache;
    dim keys = cache->shape.axes[SEQUENCE];
    node *key = reshaped(tracer, range(tracer, TN_I64, keys, fixed(0), fixed(1)), SHAPE(keys, fixed(1)));
    node *is_used = binary(tracer, "less", key, lengths_of(tracer, attention));
    return call(tracer, OP("where"), NODES(is_used, cache, folded_scalar(tracer, cache->dtype, 0)));
}

static node *softcapped(trace *tracer, node *scores, const node *attention) {
    double softcap = attr_of(attention, "softcap").f;
    if (softcap == 0)
        return scores;
    return with_scalar(tracer, "mul", unary(tracer, "tanh", with_scalar(tracer, "div", scores, softcap)),
                       softcap);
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
    k = with_zeros_past_lengths(tracer, widened(tracer, k, attention), attention);
    v = with_zeros_past_lengths(tracer, widened(tracer, v, attention), attention);
    node *scores = softcapped(tracer, product_by_groups(tracer, q, last_axes_swapped(tracer, k)), attention);
    node *probs = unary(tracer, "softmax", mask ? binary(tracer, "add", scores, mask) : scores);
    node *y = product_by_groups(tracer, probs, v);

    /* A causal mask alone always shows the first key. */
    bool may_hide_all = operand_of(attention, MASK) || operand_of(attention, KEY_LENGTHS) ||
                        integer_attr(attention, "left_window_size", -1) >= 0;
    if (mask && may_hide_all)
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
    int32_t residual = residual_input_of(x);
    return residual > 0 && x->call.output_count == 1 && !operand_of(x, residual);
}

static node *row_means(trace *tracer, node *x, const node *norm) {
    int32_t first = checked_axis(integer_attr(norm, "axis", -1), x->shape.rank);
    int64_t axes[TN_MAX_RANK];
    for (int32_t axis = first; axis < x->shape.rank; axis++)
        axes[axis - first] = axis;
    return call(tracer, OP_WITH("reduce_mean", {"axes", tn_list(axes, (uint32_t)(x->shape.rank - first))}),
                NODES(x));
}

static void spell_norm(trace *tracer, const node *norm, node **outputs) {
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
    outputs[0] = cast_to(tracer, y, norm->dtype);
}

/* ---- Blocked weights ---- */

enum { BLOCKED_X, CODES, SCALES, ZERO_POINTS, BLOCKED_BIAS };

/* Only fusion gives it the rest of its epilogue. */
static bool is_plain_linear_blocked(const node *x) {
    return is_call(x, "linear_blocked") && x->operand_count <= BLOCKED_BIAS + 1 &&
           attr_of(x, "activation").type == TN_VALUE_NONE && !is_empty(&x->operands[BLOCKED_X]->shape);
}

/* The weights are the first factor, so that they need no transpose. */
static void spell_linear_blocked(trace *tracer, const node *linear, node **outputs) {
    node *x = widened(tracer, linear->operands[BLOCKED_X], linear);
    dim depth = length_from_end(&x->shape, 0);
    node *w =
        dequantized_rows(tracer, (blocked_rows){.codes = linear->operands[CODES],
                                                .scales = widened(tracer, linear->operands[SCALES], linear),
                                                .zero_points = operand_of(linear, ZERO_POINTS),
                                                .bits = integer_attr(linear, "bits", 4),
                                                .depth = depth});

    node *rows = reshaped(tracer, x, SHAPE(numel_between(&x->shape, 0, x->shape.rank - 1), depth));
    node *columns = binary(tracer, "matmul", w, last_axes_swapped(tracer, rows));
    node *y = reshaped(tracer, last_axes_swapped(tracer, columns), linear->shape);
    if (operand_of(linear, BLOCKED_BIAS))
        y = binary(tracer, "add", y, widened(tracer, linear->operands[BLOCKED_BIAS], linear));
    outputs[0] = cast_to(tracer, y, linear->dtype);
}

const plain_form *plain_form_of(const node *call_node) {
    static const plain_form of_attention = {"matmul", spell_attention};
    static const plain_form of_linear_blocked = {"matmul", spell_linear_blocked};
    static const plain_form of_norm = {"reduce_mean", spell_norm};
    if (is_plain_attention(call_node))
        return &of_attention;
    if (is_plain_linear_blocked(call_node))
        return &of_linear_blocked;
    return is_plain_norm(call_node) ? &of_norm : NULL;
}
