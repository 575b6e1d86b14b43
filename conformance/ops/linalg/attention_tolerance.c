/* An error e in the scores changes each softmax weight by at most a factor exp(2e). So the error of a result
 * is bounded by a multiple of the same attention applied to |v|.
 *
 * A declared precision brings far larger errors, which need a closer bound. Errors in the scores and in exp
 * reach both a weight and the sum of the weights, so they move a result only by a multiple of the standard
 * deviation of v under the weights. That is 0 where one key decides. */
#include "attention_tolerance.h"

#include <tenon/kernel/attention.h>

/* A summary of some rows of q, k or v. The norms and magnitudes leave out values that are not finite. */
typedef struct extremes {
    double max_row_norm, max_magnitude, sum_of_magnitudes;
    bool has_nan, has_infinity;
} extremes;

static void note_rows(extremes *found, const tn_tensor *tensor, int64_t first_row, int64_t rows) {
    int64_t width = tensor->shape[WIDTH_AXIS];
    for (int64_t row = first_row; row < first_row + rows; row++) {
        long double squares = 0;
        for (int64_t i = row * width; i < (row + 1) * width; i++) {
            double value = get_part(tensor, i);
            found->has_nan |= isnan(value);
            found->has_infinity |= isinf(value);
            if (!isfinite(value))
                continue;
            squares += (long double)value * value;
            found->sum_of_magnitudes += fabs(value);
            found->max_magnitude = fmax(found->max_magnitude, fabs(value));
        }
        found->max_row_norm = fmax(found->max_row_norm, (double)sqrtl(squares));
    }
}

/* The summary of one head's first `keys` rows, past and recent. `head` counts through the batch too. */
static extremes extremes_of_head(const tn_tensor *past, const tn_tensor *recent, int64_t head, int64_t keys) {
    extremes found = {0};
    int64_t past_rows = past ? past->shape[SEQUENCE_AXIS] : 0;
    if (past)
        note_rows(&found, past, head * past_rows, past_rows);
    note_rows(&found, recent, head * recent->shape[SEQUENCE_AXIS], keys - past_rows);
    return found;
}

typedef struct attention_call {
    const case_result *result;
    tn_dtype dtype;
    tn_key_limits limits; /* Of the batch item in hand. */
    double scale, fill, softcap;
    bool hides_nan; /* The call needs version 3, which promises that. */
    extremes head_keys, head_values;
    extremes head_queries; /* Of all the queries that share those keys. Only under MIXES. */

    /* The rest is for a declared precision. */
    tn_tensor *squares;       /* The attention on v^2. NULL if nothing is declared. */
    tn_tensor *scale_effects; /* See effects_of_scale. NULL unless q and k hold only powers of two. */
    bool has_exact_values;
} attention_call;

/* A mask's value for one score. `row` counts the queries of all heads. */
static double mask_at(const tn_tensor *mask, const tn_tensor *q, int64_t row, int64_t key) {
    int64_t stride = mask->rank > 0 ? mask->shape[mask->rank - 1] : 1, place = key % stride;
    for (int32_t back = 1; back < mask->rank; back++) {
        int64_t length = mask->shape[mask->rank - 1 - back];
        place += row % q->shape[WIDTH_AXIS - back] % length * stride;
        row /= q->shape[WIDTH_AXIS - back];
        stride *= length;
    }
    return get_part(mask, place);
}

/* The magnitude of the largest mask value among a query's visible keys. Only that one matters, since keys
 * with a much lower value get no weight. NaN if any mask value is NaN or +infinity. */
static double deciding_mask(const attention_call *call, int64_t row) {
    tn_tensor *const *inputs = call->result->inputs;
    const tn_tensor *q = inputs[QUERIES], *mask = inputs[MASK];
    if (!mask || mask->dtype == TN_BOOL)
        return 0;

    tn_range visible = tn_visible_keys(&call->limits, row % q->shape[SEQUENCE_AXIS]);
    double largest = -INFINITY;
    for (int64_t key = 0; key < call->limits.keys; key++) {
        double value = mask_at(mask, q, row, key);
        if (inputs[KEEP] && !mask_at(inputs[KEEP], q, row, key))
            value += call->fill;
        if (!(value < INFINITY))
            return NAN;
        if (key >= visible.first && key < visible.end)
            largest = fmax(largest, value);
    }

    return isinf(largest) ? 0 : fabs(largest);
}

/* The error of one query's result, relative to the attention on |v|. NaN where a score or a sum may overflow.
 */
static double relative_bound(const attention_call *call, const extremes *query, int64_t row) {
    double unit = unit_error_of(call->dtype);
    double width = (double)call->result->inputs[QUERIES]->shape[WIDTH_AXIS];
    double score = call->scale * query->max_row_norm * call->head_keys.max_row_norm; /* Cauchy-Schwarz. */
    double mask = deciding_mask(call, row);

    double largest =
        fmax(1, call->scale) * fmax(1, query->max_row_norm) * fmax(1, call->head_keys.max_row_norm);
    if (!(fmax(largest, call->head_values.sum_of_magnitudes) < max_finite_of(call->dtype) / 4))
        return NAN;

    /* The error of a score, then of the weights, and then of the two sums over the keys. */
    const tn_precision *declared = &call->result->declared;
    double underflow = width * largest *
                       underflow_of(declared, flushes(declared) ? call->dtype : working_dtype(call->dtype));
    double score_error = unit * ((width + 12) * score + 2 * mask + 40) + underflow;
    if (call->softcap > 0)
        score_error += 12 * unit * fmin(score, call->softcap) + call->softcap * underflow;
    double bound = expm1(2 * score_error) + (2 * (double)call->limits.keys + 16) * unit;

    /* A kernel for f16 or bf16 may round the weights to that dtype. */
    if (call->dtype != working_dtype(call->dtype))
        bound += epsilon_of(call->dtype);
    return score_error < 1 ? bound : NAN;
}

/* What the declared rounding of q and k can do to a score. Even exact data may be rounded, once the scale is
 * in it. */
static double declared_score_error(const attention_call *call, const extremes *query) {
    const tn_precision *declared = &call->result->declared;
    double width = (double)call->result->inputs[QUERIES]->shape[WIDTH_AXIS],
           rounding = operand_unit(declared);
    double relative = rounding * (2 + rounding);
    if (is_fixed_point(declared))
        relative *= sqrt(width);
    if (mixes(declared))
        relative += MIXING_GROWTH * rounding;
    if (is_normwise(declared))
        relative += TRANSFORM_ROUNDINGS * unit_error_of(call->dtype);
    return relative * call->scale * query->max_row_norm * call->head_keys.max_row_norm;
}

/* What the declared precision of the product of the weights and v can do to a result. `magnitude` is the
 * attention on |v|. */
static double declared_product_error(const attention_call *call, int64_t row, double magnitude) {
    const tn_precision *declared = &call->result->declared;
    double rounding = operand_unit(declared), keys = (double)call->limits.keys;

    /* The weights' norms are at most 1. */
    if (is_normwise(declared)) {
        double l2 = sqrt(keys) * call->head_values.max_magnitude, l1 = keys * call->head_values.max_magnitude;
        double error = TRANSFORM_ROUNDINGS * unit_error_of(call->dtype) * l2;
        if (is_fixed_point(declared))
            error += rounding * (l1 + l2);
        return mixes(declared) ? error + MIXING_GROWTH * rounding * l2 : error;
    }

    /* The weight of a query's only key is 1 or close to it, and the last place below 1 is half as large. */
    int64_t query = row % call->result->inputs[QUERIES]->shape[SEQUENCE_AXIS];
    tn_range visible = tn_visible_keys(&call->limits, query);
    bool has_one_key = visible.end - visible.first == 1;
    double of_weights = has_one_key ? fmax(rounding / 2, fmin(rounding, declared->function_error)) : rounding;
    return (of_weights + (call->has_exact_values ? 0 : rounding)) * magnitude;
}

/* What the declared precision adds to the bound of element i, in the given row. */
static double declared_error(const attention_call *call, const extremes *query, int64_t row, int64_t i,
                             double magnitude) {
    double function_error = call->result->declared.function_error;
    double value = get_part(call->result->expected[0], i);
    double product_error = declared_product_error(call, row, magnitude);

    /* Whatever the weights are, a result lies among the values. */
    double furthest = fabs(value) + call->head_values.max_magnitude *
                                        (1 + function_error + 2 * operand_unit(&call->result->declared));
    double score_error = declared_score_error(call, query);
    if (score_error >= 1)
        return furthest + product_error;

    double of_scale = 0;
    if (call->scale_effects) {
        of_scale = doubles_of(call->scale_effects)[i];
        score_error = 0;
    }

    /* A softcap's tanh is a function too. */
    score_error += function_error *
                   fmin(call->softcap, call->scale * query->max_row_norm * call->head_keys.max_row_norm);

    /* The last function is the reciprocal of the sum, which scales the whole result. */
    double weight_error =
        score_error + (softmax_function_steps((double)call->limits.keys) - 1) * function_error;
    double variance = doubles_of(call->squares)[i] - value * value * (1 - 2 * epsilon_of(call->dtype));
    double of_weights = expm1(weight_error) * exp(weight_error) * sqrt(fmax(variance, 0)) + of_scale;
    return fmin(of_weights + function_error * fabs(value), furthest) + product_error * exp(2 * weight_error);
}

/* Turns one row of `bounds` from the attention on |v| into bounds. A NaN that the query sees must show in its
 * result. Before version 3, a NaN at a hidden key may show. If the query or its head has an infinity,
 * anything passes. */
static void bound_row(const attention_call *call, int64_t row, double *bounds) {
    const case_result *result = call->result;
    const tn_tensor *y = result->expected[0];
    extremes query = call->head_queries;
    note_rows(&query, result->inputs[QUERIES], row, 1);
    double relative = relative_bound(call, &query, row);
    if (query.has_infinity || call->head_keys.has_infinity || call->head_values.has_infinity)
        relative = NAN;

    bool has_nan = query.has_nan || call->head_keys.has_nan || call->head_values.has_nan;
    double lost_weights = fmax(min_normal_of(call->dtype), underflow_of(&result->declared, call->dtype)) *
                          (call->head_values.sum_of_magnitudes + (double)call->limits.keys);

    for (int64_t i = row * y->shape[WIDTH_AXIS]; i < (row + 1) * y->shape[WIDTH_AXIS]; i++) {
        double value = get_part(y, i), magnitude = bounds[i];
        if (isnan(value) && !isnan(relative)) {
            bounds[i] = 0;
        } else if (has_nan && !call->hides_nan && isnan(get_part(result->actual[0], i))) {
            bounds[i] = NAN;
        } else {
            double declared = call->squares ? declared_error(call, &query, row, i, magnitude) : 0;
            bounds[i] = after_rounding(result, relative * magnitude + 4 * lost_weights + declared, value,
                                       call->dtype);
        }
    }
}

static double square(double value) {
    return value * value;
}

static double unchanged(double value) {
    return value;
}

/* Runs the reference in f64, with a function applied to v. */
static tn_tensor *attend_to(const case_result *result, double (*of_value)(double)) {
    tn_tensor *inputs[TN_MAX_INPUT_FIELDS] = {[KEY_LENGTHS] = result->inputs[KEY_LENGTHS]};
    for (int k = QUERIES; k <= KEEP; k++) {
        const tn_tensor *given = result->inputs[k];
        if (given)
            inputs[k] = given->dtype == TN_BOOL ? dense_copy(given) : widened_like(given, given);
        for (int64_t i = 0; given && (k == VALUES || k == PAST_VALUES) && i < part_count(given); i++)
            doubles_of(inputs[k])[i] = of_value(doubles_of(inputs[k])[i]);
    }

    tn_tensor *attended = call_like_case(result, &result->reference, result->schema, inputs);
    for (int k = QUERIES; k <= KEEP; k++)
        release(inputs[k]);
    return attended;
}

/* Where q and k hold only powers of two, scaling and rounding them changes every score by the same factor, as
 * another scale would. Returns how far that can move each result. */
static tn_tensor *effects_of_scale(const case_result *result, double scale) {
    const double margin = 1.25; /* For an extreme between the two ends. */
    double rounding = operand_unit(&result->declared);
    test_case test = *result->test;
    case_result rescaled = *result;
    rescaled.test = &test;

    set_attr(&test, "scale", tn_f64(scale * square(1 - rounding)));
    tn_tensor *lower = attend_to(&rescaled, unchanged);
    set_attr(&test, "scale", tn_f64(scale * square(1 + rounding)));
    tn_tensor *effects = lower ? attend_to(&rescaled, unchanged) : NULL;

    for (int64_t i = 0, count = effects ? part_count(effects) : 0; i < count; i++) {
        double value = get_part(result->expected[0], i);
        doubles_of(effects)[i] =
            margin * fmax(fabs(doubles_of(effects)[i] - value), fabs(doubles_of(lower)[i] - value));
    }
    release(lower);
    return effects;
}

static bool are_exact_in(const case_result *result, uint32_t inputs, int32_t bits) {
    for (int k = QUERIES; k <= PAST_VALUES; k++)
        if (inputs >> k & 1 && result->inputs[k] && !is_exact_in(result->inputs[k], bits))
            return false;
    return true;
}

/* Fills in the call's fields for a declared precision. False if the reference fails. */
static bool measure_for_declared(attention_call *call, double scale) {
    const case_result *result = call->result;
    if (declares_nothing(&result->declared))
        return true;
    call->squares = attend_to(result, square);

    int32_t bits = float_operand_bits(&result->declared);
    call->has_exact_values = bits == 0 || are_exact_in(result, 1 << VALUES | 1 << PAST_VALUES, bits);
    if (!call->squares || bits == 0 || !are_exact_in(result, SCORE_FACTORS, 1))
        return call->squares;
    call->scale_effects = effects_of_scale(result, scale);
    return call->scale_effects;
}

static void bound_heads(attention_call *call, double *bounds) {
    tn_tensor *const *inputs = call->result->inputs;
    const tn_tensor *q = inputs[QUERIES], *k = inputs[KEYS];
    int64_t rows_per_head = q->shape[HEAD_AXIS] / k->shape[HEAD_AXIS] * q->shape[SEQUENCE_AXIS];
    for (int64_t head = 0; head < k->shape[BATCH_AXIS] * k->shape[HEAD_AXIS]; head++) {
        if (inputs[KEY_LENGTHS]) {
            call->limits.keys = (int64_t)get_part(inputs[KEY_LENGTHS], head / k->shape[HEAD_AXIS]);
            call->limits.first_query = call->limits.keys - q->shape[SEQUENCE_AXIS];
        }
        call->head_keys = extremes_of_head(inputs[PAST_KEYS], k, head, call->limits.keys);
        call->head_values = extremes_of_head(inputs[PAST_VALUES], inputs[VALUES], head, call->limits.keys);
        call->head_queries = (extremes){0};
        if (mixes(&call->result->declared))
            note_rows(&call->head_queries, q, head * rows_per_head, rows_per_head);

        for (int64_t row = head * rows_per_head; row < (head + 1) * rows_per_head; row++)
            bound_row(call, row, bounds);
    }
}

static int64_t window_side(const test_case *test, const char *name) {
    return (int64_t)fmin(number_of(test, name, -1), 0x1p62);
}

bool compare_attention(const case_result *result) {
    tn_tensor *const *inputs = result->inputs;
    const tn_tensor *q = inputs[QUERIES], *k = inputs[KEYS];
    if (is_identical(result, 0))
        return true;

    double scale = number_of(result->test, "scale", 1 / sqrt(fmax(1, (double)q->shape[WIDTH_AXIS])));
    int64_t past = inputs[PAST_KEYS] ? inputs[PAST_KEYS]->shape[SEQUENCE_AXIS] : 0;
    attention_call call = {.result = result,
                           .dtype = q->dtype,
                           .limits = {.first_query = past,
                                      .keys = past + k->shape[SEQUENCE_AXIS],
                                      .left = window_side(result->test, "left_window_size"),
                                      .right = window_side(result->test, "right_window_size")},
                           .scale = fabs(scale),
                           .fill = number_of(result->test, "fill", -INFINITY),
                           .softcap = number_of(result->test, "softcap", 0)};
    bool needs_version_3 =
        inputs[KEY_LENGTHS] || call.softcap > 0 || call.limits.left >= 0 || call.limits.right >= 0;
    call.hides_nan = needs_version_3 && !mixes(&result->declared);
    if (number_of(result->test, "is_causal", 0) != 0)
        call.limits.right = 0;

    tn_tensor *bounds = attend_to(result, fabs);
    bool passed = bounds && measure_for_declared(&call, scale);
    if (passed) {
        bound_heads(&call, doubles_of(bounds));
        passed = compare_within(result, 0, doubles_of(bounds));
    }

    release(bounds);
    release(call.squares);
    release(call.scale_effects);
    return passed;
}
