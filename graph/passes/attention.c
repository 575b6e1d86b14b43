/* softmax(scale q k' + masks) v, in the forms that exporters give it. */
#include <float.h>
#include <math.h>

#include "ranking.h"
#include "rules.h"

enum { MAX_MASKS = 3 };
enum { Q, K, V, MASK, PAST_KEY, PAST_VALUE, KEEP };

/* An `add` or a `where`, and which of its operands has the scores. */
typedef struct masking {
    term *call;
    int scores_operand;
} masking;

typedef struct scores {
    term *product;
    double scale;
    masking masks[MAX_MASKS]; /* From the inside out. */
    int mask_count;
} scores;

/* Some models merge the batch and the heads for the products, and part them again for the mask. */
static term *under_batch_reshapes(term *view) {
    term *source = under_reshapes(view);
    bool keeps_matrices = length_from_end(&source->shape, 0) == length_from_end(&view->shape, 0) &&
                          length_from_end(&source->shape, 1) == length_from_end(&view->shape, 1);
    /* A batch that has become one matrix keeps its rows only if it is of one, and must not decide the fusing.
     */
    bool keeps_batch = (source->shape.rank > 2) == (view->shape.rank > 2);
    return keeps_matrices && keeps_batch ? source : view;
}

static bool is_usable_scale(double scale) {
    return fabs(scale) >= FLT_MIN && fabs(scale) <= FLT_MAX;
}

static bool match_product(trace *tracer, term *tested, scores *found) {
    double factor;
    *found = (scores){.product = under_batch_reshapes(tested), .scale = 1};
    while (is_scaled(tracer, found->product, &tested, &factor)) {
        found->scale *= factor;
        found->product = under_batch_reshapes(tested);
    }
    const term *product = found->product;
    return is_call(product, "matmul") && product->operands[0]->shape.rank >= 2 &&
           product->operands[1]->shape.rank >= 2 && is_usable_scale(found->scale);
}

/* Models hide a key with a number from -10,000 down. */
static bool hides_key(trace *tracer, const term *fill) {
    return is_known_scalar(fill) && real_in(tracer, fill) <= -1e4;
}

static bool note_mask(scores *found, term *masked, int scores_operand) {
    const shape *frame = found->mask_count ? &found->masks[0].call->shape : &masked->shape;
    found->masks[found->mask_count++] = (masking){masked, scores_operand};
    return same_shape(&masked->shape, frame) && same_shape(&masked->operands[scores_operand]->shape, frame);
}

static bool match_scores(trace *tracer, term *tested, int masks_allowed, scores *found) {
    if (match_product(tracer, tested, found))
        return true;
    if (masks_allowed == 0)
        return false;
    term *masked = under_batch_reshapes(tested);
    if (is_call(masked, "where")) {
        int kept = hides_key(tracer, masked->operands[IF_TRUE]) ? IF_FALSE : IF_TRUE;
        const term *fill = masked->operands[kept == IF_TRUE ? IF_FALSE : IF_TRUE];
        return hides_key(tracer, fill) && match_product(tracer, masked->operands[kept], found) &&
               note_mask(found, masked, kept);
    }
    for (int side = 0; side < 2 && is_call(masked, "add"); side++)
        if (match_scores(tracer, masked->operands[side], masks_allowed - 1, found))
            return note_mask(found, masked, side);
    return false;
}

/* PyTorch follows the softmax with where(is_nan(p), 0, p), for the queries that see no key. */
static term *under_nan_guard(trace *tracer, term *weights) {
    if (!is_call(weights, "where"))
        return weights;
    term *condition = weights->operands[CONDITION], *guarded_weights = weights->operands[IF_FALSE];
    bool is_guard = is_call(condition, "is_nan") && condition->operands[0] == guarded_weights &&
                    is_number(tracer, weights->operands[IF_TRUE], 0);
    return is_guard ? guarded_weights : weights;
}

static bool is_softmax_of_rows(const term *tested) {
    if (!is_call(tested, "softmax"))
        return false;
    tn_value axis = attr_of(tested, "axis");
    return axis.type == TN_VALUE_NONE || axis.i == -1 || axis.i == tested->shape.rank - 1;
}

/* The inputs and attributes of attention that say what happens to the scores. */
typedef struct masks {
    term *keep, *added;
    tn_value fill;
} masks;

static masks masks_of(trace *tracer, const scores *found) {
    masks joint = {.fill = tn_none()};
    for (const masking *mask = found->masks; mask < found->masks + found->mask_count; mask++) {
        term *const *operands = mask->call->operands;
        if (is_call(mask->call, "add")) {
            term *addend = operands[1 - mask->scores_operand];
            joint.added = joint.added ? binary(tracer, "add", joint.added, addend) : addend;
        } else {
            bool is_kept = mask->scores_operand == IF_TRUE;
            joint.keep = is_kept ? operands[CONDITION] : unary(tracer, "not", operands[CONDITION]);
            joint.fill = tn_f64(real_in(tracer, operands[is_kept ? IF_FALSE : IF_TRUE]));
        }
    }
    return joint;
}

/* For a query that sees no key, a masked softmax gives zeros and a plain one NaN. So such a row of the mask
 * becomes NaN. That is done right after the mask, once for all the layers that share it. */
static term *with_nan_for_hidden_rows(trace *tracer, term *mask) {
    if (mask->mask_with_nans)
        return mask->mask_with_nans;
    term *usual_place = tracer->insert_before;
    tracer->insert_before = mask->next;
    tn_value last_axis = mask->shape.rank > 0 ? tn_i64(-1) : tn_none();
    term *highest = call(tracer, WITH("reduce_max", {"axes", last_axis}), TERMS(mask));
    term *zero_or_nan = binary(tracer, "sub", highest, highest);
    mask->mask_with_nans = binary(tracer, "add", mask, zero_or_nan);
    tracer->insert_before = usual_place;
    return mask->mask_with_nans;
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

/* A higher-ranked backend may have only version 1 of attention. It still gets a plain softmax with an added
 * mask, which is most encoders'. */
static term *for_first_backend(trace *tracer, term *plain) {
    term *const *inputs = plain->operands;
    if (!inputs[MASK] || inputs[KEEP] || !has_kernel(tracer->tenon, "reduce_max", plain->dtype) ||
        !has_kernel(tracer->tenon, "sub", plain->dtype))
        return plain;
    operation op = WITH("attention", {"scale", attr_of(plain, "scale")});
    term *masked = call(tracer, op, TERMS(inputs[Q], inputs[K], inputs[V], inputs[MASK]));
    if (have_same_winner(tracer, plain, masked))
        return plain;
    return call(tracer, op,
                TERMS(inputs[Q], inputs[K], inputs[V], with_nan_for_hidden_rows(tracer, inputs[MASK])));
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
    if (!is_softmax_of_rows(softmax) || !match_scores(tracer, softmax->operands[0], MAX_MASKS, &found))
        return false;
    const term *product = found.product;
    const shape *frame = found.mask_count ? &found.masks[0].call->shape : &product->shape;
    if (found.mask_count && frame->rank > 4)
        return false;

    tracer->origin = softmax->origin;
    masks joint = masks_of(tracer, &found);
    if (is_call(joint.keep, "not") && !has_kernel(tracer->tenon, "not", TN_BOOL))
        return false;
    term *q = in_heads(tracer, product->operands[0], product, frame);
    term *k = last_axes_swapped(tracer, in_heads(tracer, product->operands[1], product, frame));
    bool is_guarded = softmax != weights;
    operation op = WITH("attention", {"scale", tn_f64(found.scale)}, {"fill", joint.fill},
                        {"softmax", tn_string(is_guarded ? "guarded" : "plain")});
    term *fused =
        call(tracer, op, TERMS(q, k, in_heads(tracer, v, root, frame), joint.added, NULL, NULL, joint.keep));
    if (!is_guarded)
        fused = for_first_backend(tracer, fused);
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
    if (!is_call(root, "attention"))
        return false;
    term *q = root->operands[Q], *k = root->operands[K], *past_key = operand_of(root, PAST_KEY);
    tn_value given = attr_of(root, "scale");
    double scale = given.type == TN_VALUE_NONE ? 1 / sqrt((double)length_from_end(&q->shape, 0)) : given.f;
    term *new_q = without_scale(tracer, q, &scale);
    term *new_k = past_key ? k : without_scale(tracer, k, &scale);
    if ((new_q == q && new_k == k) || !is_usable_scale(scale))
        return false;
    term *fused = call(tracer,
                       WITH("attention", {"scale", tn_f64(scale)}, {"is_causal", attr_of(root, "is_causal")},
                            {"fill", attr_of(root, "fill")}, {"softmax", attr_of(root, "softmax")}),
                       TERMS(new_q, new_k, root->operands[V], operand_of(root, MASK), past_key,
                             operand_of(root, PAST_VALUE), operand_of(root, KEEP)));
    return replace_with(tracer, root, fused, new_q == q ? k : q);
}
