/* softmax(scale q k' + masks) v, in the forms that exporters give it. */
#include <float.h>
#include <math.h>

#include "rules.h"

enum { MOST_MASKS = 3 };

typedef struct scores {
    term *product;
    double scale;
    term *masks[MOST_MASKS]; /* Each is an `add` or a `where`, from the outside in. */
    int scores_operand[MOST_MASKS];
    int mask_count;
} scores;

/* Some models merge the batch and the heads for the products, and part them again for the mask. */
static term *under_batch_reshapes(term *view) {
    term *source = under_reshapes(view);
    bool keeps_matrices = length_from_end(&source->shape, 0) == length_from_end(&view->shape, 0) &&
                          length_from_end(&source->shape, 1) == length_from_end(&view->shape, 1);
    return keeps_matrices ? source : view;
}

static bool is_usable_scale(double scale) {
    return fabs(scale) >= FLT_MIN && fabs(scale) <= FLT_MAX;
}

static bool match_product(trace *tracer, term *tested, scores *found) {
    double factor;
    found->scale = 1;
    found->product = under_batch_reshapes(tested);
    while (is_scaled(tracer, found->product, &tested, &factor)) {
        found->scale *= factor;
        found->product = under_batch_reshapes(tested);
    }
    const term *product = found->product;
    return is_call(product, "matmul") && product->operands[0]->shape.rank >= 2 &&
           product->operands[1]->shape.rank >= 2 && is_usable_scale(found->scale);
}

/* Writing this number over a score is the same as adding it. */
static bool swamps_scores(trace *tracer, const term *fill) {
    return is_known_scalar(fill) && real_in(tracer, fill) <= -1e30;
}

static bool match_scores(trace *tracer, term *tested, scores *found) {
    if (match_product(tracer, tested, found))
        return true;
    term *masked = under_batch_reshapes(tested);
    bool adds = is_call(masked, "add"), selects = is_call(masked, "where");
    if (!(adds || selects) || found->mask_count == MOST_MASKS)
        return false;
    int mask = found->mask_count++;
    found->masks[mask] = masked;
    for (int side = 0; side < 2; side++) {
        term *inner = masked->operands[selects + side], *other = masked->operands[selects + !side];
        found->scores_operand[mask] = selects + side;
        if (!same_shape(&inner->shape, &found->masks[0]->shape) || !same_shape(&inner->shape, &masked->shape))
            continue;
        if (adds && match_scores(tracer, inner, found))
            return true;
        if (selects && swamps_scores(tracer, other) && match_product(tracer, inner, found))
            return true;
    }
    found->mask_count--;
    return false;
}

/* PyTorch follows the softmax with where(is_nan(p), 0, p), for the queries that see no key. */
static term *under_nan_guard(trace *tracer, term *weights) {
    if (!is_call(weights, "where"))
        return weights;
    term *condition = weights->operands[0], *guarded_weights = weights->operands[2];
    bool is_guard = is_call(condition, "is_nan") && condition->operands[0] == guarded_weights &&
                    is_number(tracer, weights->operands[1], 0);
    return is_guard ? guarded_weights : weights;
}

static bool is_softmax_of_rows(const term *tested) {
    if (!is_call(tested, "softmax"))
        return false;
    tn_value axis = attr_of(tested, "axis");
    return axis.type == TN_VALUE_NONE || axis.i == -1 || axis.i == tested->shape.rank - 1;
}

static term *addend_of(trace *tracer, const term *masked, int scores_operand) {
    if (is_call(masked, "add"))
        return masked->operands[!scores_operand];
    term *choices[] = {masked->operands[0], masked->operands[1], masked->operands[2]};
    choices[scores_operand] = known_scalar(tracer, masked->dtype, 0);
    return call(tracer, PLAIN("where"), (term_list){choices, 3});
}

static term *joint_mask(trace *tracer, const scores *found) {
    term *sum = NULL;
    for (int i = found->mask_count - 1; i >= 0; i--) {
        term *addend = addend_of(tracer, found->masks[i], found->scores_operand[i]);
        sum = sum ? binary(tracer, "add", sum, addend) : addend;
    }
    return sum;
}

/* For a query that sees no key, attention gives zeros and an unguarded softmax NaN. So such a row of the mask
 * becomes NaN. That is done right after the mask, once for all the layers that share it. */
static term *with_nan_for_hidden_rows(trace *tracer, term *mask) {
    if (mask->mask_with_nans)
        return mask->mask_with_nans;
    trace after_mask = *tracer;
    after_mask.insert_before = mask->next;
    tn_value last_axis = mask->shape.rank > 0 ? tn_i64(-1) : tn_none();
    term *highest = call(&after_mask, WITH("reduce_max", {"axes", last_axis}), TERMS(mask));
    term *zero_or_nan = binary(&after_mask, "sub", highest, highest);
    return mask->mask_with_nans = binary(&after_mask, "add", mask, zero_or_nan);
}

/* A factor of `product` as [batch, heads, rows, columns]. */
static term *in_heads(trace *tracer, term *factor, const term *product, const shape *frame) {
    int64_t rows = length_from_end(&factor->shape, 1), columns = length_from_end(&factor->shape, 0);
    shape whole = shape_from(product->shape.axes, product->shape.rank - 2);
    shape_append(&whole, rows);
    shape_append(&whole, columns);
    int64_t batch = count_between(frame, 0, frame->rank - 3);
    return reshaped(tracer, expanded(tracer, factor, whole),
                    SHAPE(batch, length_from_end(frame, 2), rows, columns));
}

bool fuse_attention(trace *tracer, term *root) {
    if (!is_call(root, "matmul"))
        return false;
    term *weights = root->operands[0], *v = root->operands[1];
    if (weights->shape.rank < 2 || v->shape.rank < 2 || elements_in(weights) == 0 ||
        count_between(&weights->shape, 0, weights->shape.rank - 2) !=
            count_between(&root->shape, 0, root->shape.rank - 2))
        return false;
    weights = under_batch_reshapes(weights);
    term *softmax = under_nan_guard(tracer, weights);
    scores found = {0};
    if (!is_softmax_of_rows(softmax) || !match_scores(tracer, softmax->operands[0], &found))
        return false;
    const term *product = found.product;
    const shape *frame = found.mask_count ? &found.masks[0]->shape : &product->shape;
    if (found.mask_count && frame->rank > 4)
        return false;

    tracer->origin = softmax->origin;
    term *mask = joint_mask(tracer, &found);
    if (mask && softmax == weights) {
        if (!has_kernel(tracer->tenon, "reduce_max", mask->dtype) ||
            !has_kernel(tracer->tenon, "sub", mask->dtype))
            return false;
        mask = with_nan_for_hidden_rows(tracer, mask);
    }
    term *q = in_heads(tracer, product->operands[0], product, frame);
    term *k = last_axes_swapped(tracer, in_heads(tracer, product->operands[1], product, frame));
    term *fused = call(tracer, WITH("attention", {"scale", tn_f64(found.scale)}),
                       TERMS(q, k, in_heads(tracer, v, root, frame), mask));
    return replace_with(tracer, root, fused, product);
}

/* If a view is all that uses a scaled term, gives the same view of the unscaled one, and multiplies `scale`.
 */
static term *without_scale(trace *tracer, term *view, double *scale) {
    term *unscaled;
    double factor;
    if (view->uses != 1)
        return view;
    if (is_scaled(tracer, view, &unscaled, &factor)) {
        *scale *= factor;
        return unscaled;
    }
    if (view->kind != RESHAPE && view->kind != TRANSPOSE)
        return view;
    unscaled = without_scale(tracer, view->operands[0], scale);
    if (unscaled == view->operands[0])
        return view;
    return view->kind == RESHAPE ? reshaped(tracer, unscaled, view->shape)
                                 : transposed(tracer, unscaled, view->order);
}

bool fuse_attention_scale(trace *tracer, term *root) {
    enum { Q, K, V, MASK, PAST_KEY, PAST_VALUE };
    if (!is_call(root, "attention"))
        return false;
    term *q = root->operands[Q], *k = root->operands[K], *past_key = operand_of(root, PAST_KEY);
    tn_value given = attr_of(root, "scale");
    double scale = given.type == TN_VALUE_NONE ? 1 / sqrt((double)length_from_end(&q->shape, 0)) : given.f;
    term *new_q = without_scale(tracer, q, &scale);
    term *new_k = past_key ? k : without_scale(tracer, k, &scale);
    if ((new_q == q && new_k == k) || !is_usable_scale(scale))
        return false;
    term *fused =
        call(tracer, WITH("attention", {"scale", tn_f64(scale)}, {"is_causal", attr_of(root, "is_causal")}),
             TERMS(new_q, new_k, root->operands[V], operand_of(root, MASK), past_key,
                   operand_of(root, PAST_VALUE)));
    return replace_with(tracer, root, fused, new_q == q ? k : q);
}
