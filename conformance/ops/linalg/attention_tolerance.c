/* An error e in the scores changes each softmax weight by at most a factor exp(2e). So the error of a result
 * is bounded by a multiple of the same attention applied to |v|. */
#include "attention_tolerance.h"

/* A summary of some rows of q, k or v. The norms and magnitudes leave out values that are not finite. */
typedef struct extremes {
    double max_row_norm, sum_of_magnitudes;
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
        }
        found->max_row_norm = fmax(found->max_row_norm, (double)sqrtl(squares));
    }
}

/* The summary of one head's past and recent rows. `head` counts through the batch too. */
static extremes extremes_of_head(const tn_tensor *past, const tn_tensor *recent, int64_t head) {
    extremes found = {0};
    if (past)
        note_rows(&found, past, head * past->shape[SEQUENCE_AXIS], past->shape[SEQUENCE_AXIS]);
    note_rows(&found, recent, head * recent->shape[SEQUENCE_AXIS], recent->shape[SEQUENCE_AXIS]);
    return found;
}

typedef struct attention_call {
    const case_result *result;
    tn_dtype dtype;
    int64_t past, keys;
    double scale, fill;
    bool is_causal;
    extremes head_keys, head_values;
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

    int64_t visible = call->is_causal ? call->past + row % q->shape[SEQUENCE_AXIS] + 1 : call->keys;
    double largest = -INFINITY;
    for (int64_t key = 0; key < call->keys; key++) {
        double value = mask_at(mask, q, row, key);
        if (inputs[KEEP] && !mask_at(inputs[KEEP], q, row, key))
            value += call->fill;
        if (!(value < INFINITY))
            return NAN;
        if (key < visible)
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
    double underflow = width * largest * min_subnormal_of(working_dtype(call->dtype));
    double score_error = unit * ((width + 12) * score + 2 * mask + 40) + underflow;
    double bound = expm1(2 * score_error) + (2 * (double)call->keys + 16) * unit;

    /* A kernel for f16 or bf16 may round the weights to that dtype. */
    if (call->dtype != working_dtype(call->dtype))
        bound += epsilon_of(call->dtype);
    return score_error < 1 ? bound : NAN;
}

/* Turns one row of `bounds` from the attention on |v| into bounds. A NaN that the query sees must show in its
 * result. A NaN at a hidden key may show. If the query or its head has an infinity, anything passes. */
static void bound_row(const attention_call *call, int64_t row, double *bounds) {
    const tn_tensor *y = call->result->expected[0];
    extremes query = {0};
    note_rows(&query, call->result->inputs[QUERIES], row, 1);
    double relative = relative_bound(call, &query, row);
    if (query.has_infinity || call->head_keys.has_infinity || call->head_values.has_infinity)
        relative = NAN;

    bool has_nan = query.has_nan || call->head_keys.has_nan || call->head_values.has_nan;
    double lost_weights = fmax(min_normal_of(call->dtype), min_subnormal_of(call->dtype)) *
                          (call->head_values.sum_of_magnitudes + (double)call->keys);

    for (int64_t i = row * y->shape[WIDTH_AXIS]; i < (row + 1) * y->shape[WIDTH_AXIS]; i++) {
        double value = get_part(y, i);
        if (isnan(value) && !isnan(relative))
            bounds[i] = 0;
        else if (has_nan && isnan(get_part(call->result->actual[0], i)))
            bounds[i] = NAN;
        else
            bounds[i] = after_rounding(relative * bounds[i] + 4 * lost_weights, value, call->dtype);
    }
}

/* Runs the reference in f64, with |v| in place of v. */
static tn_tensor *attend_to_magnitudes(const case_result *result) {
    tn_tensor *inputs[TN_MAX_INPUT_FIELDS] = {0};
    for (int k = QUERIES; k <= KEEP; k++) {
        const tn_tensor *given = result->inputs[k];
        if (given)
            inputs[k] = given->dtype == TN_BOOL ? dense_copy(given) : widened_like(given, given);
        for (int64_t i = 0; given && (k == VALUES || k == PAST_VALUES) && i < part_count(given); i++)
            doubles_of(inputs[k])[i] = fabs(doubles_of(inputs[k])[i]);
    }

    tn_tensor *sizes = call_like_case(result, &result->reference, result->schema, inputs);
    for (int k = QUERIES; k <= KEEP; k++)
        release(inputs[k]);
    return sizes;
}

bool compare_attention(const case_result *result) {
    tn_tensor *const *inputs = result->inputs;
    const tn_tensor *q = inputs[QUERIES], *k = inputs[KEYS];
    if (is_identical(result, 0))
        return true;

    tn_tensor *bounds = attend_to_magnitudes(result);
    if (!bounds)
        return false;

    attention_call call = {
        .result = result,
        .dtype = q->dtype,
        .past = inputs[PAST_KEYS] ? inputs[PAST_KEYS]->shape[SEQUENCE_AXIS] : 0,
        .scale = fabs(number_of(result->test, "scale", 1 / sqrt(fmax(1, (double)q->shape[WIDTH_AXIS])))),
        .fill = number_of(result->test, "fill", -INFINITY),
        .is_causal = number_of(result->test, "is_causal", 0) != 0};
    call.keys = call.past + k->shape[SEQUENCE_AXIS];

    int64_t rows_per_head = q->shape[HEAD_AXIS] / k->shape[HEAD_AXIS] * q->shape[SEQUENCE_AXIS];
    for (int64_t head = 0; head < k->shape[BATCH_AXIS] * k->shape[HEAD_AXIS]; head++) {
        call.head_keys = extremes_of_head(inputs[PAST_KEYS], k, head);
        call.head_values = extremes_of_head(inputs[PAST_VALUES], inputs[VALUES], head);
        for (int64_t row = head * rows_per_head; row < (head + 1) * rows_per_head; row++)
            bound_row(&call, row, doubles_of(bounds));
    }

    bool passed = compare_within(result, 0, doubles_of(bounds));
    release(bounds);
    return passed;
}
