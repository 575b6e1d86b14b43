/* fuse_attention:
 *
 *     matmul(softmax(matmul(q, k') * scale + masks), v)  ->  attention(q, k, v, mask, keep, scale, fill)
 *
 * The scale is any chain of scalar factors. Next may come where(keep, scores, fill), and then added masks.
 * PyTorch's guard against NaN may follow the softmax.
 */
#include "ranking.h"
#include "rewrite.h"

enum { MAX_MASKS = 3 };

/* An `add` or a `where` that masks the scores. */
typedef struct mask_step {
    node *call;
    int scores_operand; /* Which of the call's operands has the scores. */
} mask_step;

typedef struct scores_match {
    node *product;
    double scale;
    mask_step masks[MAX_MASKS]; /* In the order in which the model applies them. */
    int mask_count;
} scores_match;

/* Skips reshapes that change only the batch axes. Some models merge the batch and the heads for the products,
 * and part them again for the mask. */
static node *skip_batch_reshapes(node *view) {
    node *source = skip_reshapes(view);
    dim before[] = {length_from_end(&source->shape, 0), length_from_end(&source->shape, 1)};
    dim after[] = {length_from_end(&view->shape, 0), length_from_end(&view->shape, 1)};

    /* Flattening a batch into one matrix keeps the matrix's shape only for a batch of 1. Fusion changes the
     * rounding, so it must not depend on that. */
    bool keeps_batch = (source->shape.rank > 2) == (view->shape.rank > 2);
    return keeps_batch && dims_equal(before, after, 2) ? source : view;
}

/* For a `mul` or `div`, the side with a folded operand of one element, which may be symbolic. Otherwise -1.
 */
static int side_of_factor(const node *x) {
    for (int side = 1; side >= 0 && (is_call(x, "mul") || is_call(x, "div")); side--)
        if (x->operands[side]->kind == FOLDED && folded_count(x->operands[side]) == 1)
            return side;
    return -1;
}

bool match_scale(const node *x, node **unscaled, double *factor) {
    if (side_of_factor(x) >= 0)
        specialize_elements(x->operands[side_of_factor(x)]);
    return match_scalar_multiple(x, unscaled, factor);
}

/* Specialises no factor, so that a graph without attention keeps them symbolic. */
static bool has_product_under_factors(node *x) {
    x = skip_batch_reshapes(x);
    int side = side_of_factor(x);
    return side < 0 ? is_call(x, "matmul") : has_product_under_factors(x->operands[!side]);
}

/* matmul(q, k') * scale */
static bool match_product(node *x, scores_match *match) {
    if (!has_product_under_factors(x))
        return false;

    double factor;
    *match = (scores_match){.product = skip_batch_reshapes(x), .scale = 1};
    while (match_scale(match->product, &x, &factor)) {
        match->scale *= factor;
        match->product = skip_batch_reshapes(x);
    }

    const node *product = match->product;
    return is_call(product, "matmul") && product->operands[0]->shape.rank >= 2 &&
           product->operands[1]->shape.rank >= 2 && is_usable_scale(match->scale);
}

/* Whether a `where` with this fill is a mask. */
static bool hides_key(const node *fill) {
    const double max_fill = -1e4; /* Models hide a key with a number from -10,000 down. */
    return is_folded_scalar(fill) && scalar_value(fill) <= max_fill;
}

/* Returns false if the mask broadcasts the scores, or sees the scores in another shape than the earlier masks
 * see them. */
static bool add_mask(scores_match *match, node *masked, int scores_operand) {
    const shape *scores_shape = match->mask_count ? &match->masks[0].call->shape : &masked->shape;
    match->masks[match->mask_count++] = (mask_step){masked, scores_operand};
    return same_shape(&masked->shape, scores_shape) &&
           same_shape(&masked->operands[scores_operand]->shape, scores_shape);
}

/* The scaled product, under at most `masks_allowed` masks. Only the innermost mask may be a `where`. */
static bool match_scores(node *x, int masks_allowed, scores_match *match) {
    if (match_product(x, match))
        return true;
    if (masks_allowed == 0)
        return false;

    node *masked = skip_batch_reshapes(x);
    if (is_call(masked, "where")) {
        int kept = hides_key(masked->operands[IF_TRUE]) ? IF_FALSE : IF_TRUE;
        const node *fill = masked->operands[kept == IF_TRUE ? IF_FALSE : IF_TRUE];
        return hides_key(fill) && match_product(masked->operands[kept], match) &&
               add_mask(match, masked, kept);
    }

    for (int side = 0; side < 2 && is_call(masked, "add"); side++)
        if (match_scores(masked->operands[side], masks_allowed - 1, match))
            return add_mask(match, masked, side);
    return false;
}

/* PyTorch follows the softmax with where(is_nan(p), 0, p), for the queries that see no key. */
static node *skip_nan_guard(node *probs) {
    if (!is_call(probs, "where"))
        return probs;
    node *condition = probs->operands[CONDITION];
    node *unguarded = probs->operands[IF_FALSE];
    bool is_guard = is_call(condition, "is_nan") && condition->operands[0] == unguarded &&
                    is_scalar_equal(probs->operands[IF_TRUE], 0);
    return is_guard ? unguarded : probs;
}

static bool is_softmax_of_rows(const node *x) {
    if (!is_call(x, "softmax"))
        return false;
    tn_value axis = attr_of(x, "axis");
    return axis.type == TN_VALUE_NONE || axis.i == -1 || axis.i == x->shape.rank - 1;
}

/* The masks, as attention takes them. */
typedef struct mask_operands {
    node *keep, *added;
    tn_value fill;
} mask_operands;

static mask_operands merge_masks(trace *tracer, const scores_match *match) {
    mask_operands merged = {.fill = tn_none()};
    for (const mask_step *mask = match->masks; mask < match->masks + match->mask_count; mask++) {
        node *const *operands = mask->call->operands;
        if (is_call(mask->call, "add")) {
            node *addend = operands[1 - mask->scores_operand];
            merged.added = merged.added ? binary(tracer, "add", merged.added, addend) : addend;
        } else {
            bool is_kept = mask->scores_operand == IF_TRUE;
            merged.keep = is_kept ? operands[CONDITION] : unary(tracer, "not", operands[CONDITION]);
            merged.fill = tn_f64(scalar_value(operands[is_kept ? IF_FALSE : IF_TRUE]));
        }
    }
    return merged;
}

/* For a query that sees no key, version 1 of attention gives zeros, and a plain softmax gives NaN. So this
 * returns mask + (max - max) with each row's maximum, which turns a row of -inf into NaN. The nodes go right
 * after the mask, and all the layers that share the mask share them. */
static node *with_nan_for_hidden_rows(trace *tracer, node *mask) {
    if (mask->mask_with_nans)
        return mask->mask_with_nans;

    node *saved_position = tracer->insert_before;
    tracer->insert_before = mask->next;

    tn_value last_axis = mask->shape.rank > 0 ? tn_i64(-1) : tn_none();
    node *row_max = call(tracer, OP_WITH("reduce_max", {"axes", last_axis}), NODES(mask));
    node *zero_or_nan = binary(tracer, "sub", row_max, row_max);
    mask->mask_with_nans = binary(tracer, "add", mask, zero_or_nan);

    tracer->insert_before = saved_position;
    return mask->mask_with_nans;
}

/* A factor of `product`, broadcast to the product's batch, as [batch, heads, rows, columns]. */
static node *as_4d_heads(trace *tracer, node *factor, const node *product, const shape *scores_shape) {
    dim rows = length_from_end(&factor->shape, 1);
    dim columns = length_from_end(&factor->shape, 0);
    shape whole = shape_from(product->shape.axes, product->shape.rank - 2);
    shape_append(&whole, rows);
    shape_append(&whole, columns);

    dim batch = numel_between(scores_shape, 0, scores_shape->rank - 3);
    return reshaped(tracer, expanded(tracer, factor, whole),
                    SHAPE(batch, length_from_end(scores_shape, 2), rows, columns));
}

/* `plain` has softmax=plain, which needs version 2 of attention. A higher-ranked backend may have only
 * version 1. If the only mask is an added one, as in most encoders, this returns an equivalent call for that
 * backend. Otherwise it returns `plain`. */
static node *fit_to_version_1(trace *tracer, node *plain) {
    node *const *inputs = plain->operands;
    if (!inputs[MASK] || inputs[KEEP] || !has_kernel(tracer->tenon, "reduce_max", plain->dtype) ||
        !has_kernel(tracer->tenon, "sub", plain->dtype))
        return plain;

    operation op = OP_WITH("attention", {"scale", attr_of(plain, "scale")});
    node *masked = call(tracer, op, NODES(inputs[Q], inputs[K], inputs[V], inputs[MASK]));
    if (have_same_backend(tracer, plain, masked))
        return plain;
    return call(tracer, op,
                NODES(inputs[Q], inputs[K], inputs[V], with_nan_for_hidden_rows(tracer, inputs[MASK])));
}

/* matmul(probs, v) of matrices, where v does not broadcast the batch of probs. */
static bool is_weighted_sum(const node *root) {
    if (!is_call(root, "matmul"))
        return false;
    const shape *probs = &root->operands[0]->shape;
    const shape *v = &root->operands[1]->shape;
    if (probs->rank < 2 || v->rank < 2 || is_empty(probs))
        return false;
    return dim_equal(numel_between(probs, 0, probs->rank - 2),
                     numel_between(&root->shape, 0, root->shape.rank - 2));
}

bool fuse_attention(trace *tracer, node *root) {
    if (!is_weighted_sum(root))
        return false;
    node *probs = skip_batch_reshapes(root->operands[0]);
    node *softmax = skip_nan_guard(probs);
    scores_match match = {0};
    if (!is_softmax_of_rows(softmax) || !match_scores(softmax->operands[0], MAX_MASKS, &match))
        return false;

    /* The shape in which the masks see the scores says which axis has the heads. A mask of attention has at
     * most four axes. */
    const node *product = match.product;
    const shape *scores_shape = match.mask_count ? &match.masks[0].call->shape : &product->shape;
    if (match.mask_count && scores_shape->rank > 4)
        return false;

    tracer->origin = softmax->origin;
    mask_operands merged = merge_masks(tracer, &match);
    if (is_call(merged.keep, "not") && !has_kernel(tracer->tenon, "not", TN_BOOL))
        return false;

    node *q = as_4d_heads(tracer, product->operands[0], product, scores_shape);
    node *k = last_axes_swapped(tracer, as_4d_heads(tracer, product->operands[1], product, scores_shape));
    node *v = as_4d_heads(tracer, root->operands[1], root, scores_shape);
    bool is_guarded = softmax != probs;
    operation op = OP_WITH("attention", {"scale", tn_f64(match.scale)}, {"fill", merged.fill},
                           {"softmax", tn_string(is_guarded ? "guarded" : "plain")});
    node *fused = call(tracer, op, NODES(q, k, v, merged.added, NULL, NULL, merged.keep));
    if (!is_guarded)
        fused = fit_to_version_1(tracer, fused);
    return try_replace(tracer, root, fused, product);
}
