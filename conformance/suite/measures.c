#include "measures.h"

static factor_value element_of(const case_result *result, int factor, int64_t index) {
    const tn_tensor *input = result->inputs[factor];
    return (factor_value){get_part(input, index), input->dtype, &result->declared};
}

tn_tensor *sum_measures(const case_result *result, measure_fn first, measure_fn second) {
    const measure_fn measures[2] = {first, second};
    int factors = second ? 2 : 1;
    tn_tensor *inputs[TN_MAX_INPUT_FIELDS];
    memcpy(inputs, result->inputs, sizeof inputs);
    for (int k = 0; k < factors; k++) {
        inputs[k] = dense_make(TN_F64, inputs[k]->rank, inputs[k]->shape);
        for (int64_t i = 0, count = part_count(inputs[k]); i < count; i++)
            doubles_of(inputs[k])[i] = measures[k](element_of(result, k, i));
    }

    tn_tensor *sums = call_like_case(result, &result->reference, result->schema, inputs);
    for (int k = 0; k < factors; k++)
        release(inputs[k]);
    return sums;
}

/* How far the backend's copy of an element may be from the element. */
static double measure_loss(factor_value element) {
    double magnitude = finite_magnitude(element.value);
    double flushed = flushes(element.declared) && is_subnormal(magnitude, element.dtype) ? magnitude : 0;
    int32_t bits = float_operand_bits(element.declared);
    if (bits == 0 || magnitude == 0)
        return flushed;

    double place = last_place(magnitude, bits, element.dtype);
    double dropped = magnitude - trunc(magnitude / place) * place;
    return dropped == 0 ? flushed : fmax(flushed, fmax(dropped, place - dropped));
}

static double measure_with_loss(factor_value element) {
    return measure_magnitude(element) + measure_loss(element);
}

static double one_if_it_may_vanish(factor_value element) {
    return element.value != 0 && measure_loss(element) >= fabs(element.value);
}

static double one_if_it_may_overflow(factor_value element) {
    return measure_with_loss(element) > max_finite_of(element.dtype);
}

static double one_if_infinite(factor_value element) {
    return isinf(element.value) != 0;
}

static bool any_has(const case_result *result, int factor, measure_fn measure) {
    for (int64_t i = 0, count = part_count(result->inputs[factor]); i < count; i++)
        if (measure(element_of(result, factor, i)) != 0)
            return true;
    return false;
}

typedef enum effect { ADDS_LOSS, MAY_GIVE_NAN, MAY_GIVE_ANYTHING } effect;

/* The terms in which one factor has the measure `own`, and the other factor the measure `other`. */
typedef struct lossy_terms {
    measure_fn own, other;
    effect effect;
} lossy_terms;

static bool add_terms(const case_result *result, int factors, int factor, lossy_terms terms, double *losses) {
    if (!any_has(result, factor, terms.own))
        return true;

    measure_fn measures[2] = {terms.other, factors == 2 ? terms.other : NULL};
    measures[factor] = terms.own;
    tn_tensor *sums = sum_measures(result, measures[0], measures[1]);
    if (!sums)
        return false;

    for (int64_t i = 0, count = part_count(sums); i < count; i++) {
        double sum = doubles_of(sums)[i];
        if (terms.effect == ADDS_LOSS)
            losses[i] += sum;
        else if (sum > 0 && (terms.effect == MAY_GIVE_ANYTHING || isnan(get_part(result->actual[0], i))))
            losses[i] = NAN;
    }
    release(sums);
    return true;
}

bool add_operand_losses(const case_result *result, int factors, double *losses) {
    if (!flushes(&result->declared) && float_operand_bits(&result->declared) == 0)
        return true;

    /* With a' = a + da and b' = b + db, |a' b' - a b| <= |da| |b'| + |a| |db|. */
    const measure_fn beside_loss[2] = {measure_with_loss, measure_magnitude};
    const lossy_terms zero_times_infinity = {one_if_it_may_vanish, one_if_infinite, MAY_GIVE_NAN};
    const lossy_terms rounded_to_infinity = {one_if_it_may_overflow, measure_one, MAY_GIVE_ANYTHING};

    for (int k = 0; k < factors; k++) {
        if (!any_has(result, k, measure_loss))
            continue;
        if (!add_terms(result, factors, k, (lossy_terms){measure_loss, beside_loss[k], ADDS_LOSS}, losses) ||
            !add_terms(result, factors, k, rounded_to_infinity, losses))
            return false;
        if (factors == 2 && !add_terms(result, factors, k, zero_times_infinity, losses))
            return false;
    }
    return true;
}
