/* layer_normalization and rms_normalization, for each row, in long double:
 *
 *     s = x + residual
 *     y = (s - mean) / sqrt(mean((s - mean)^2) + epsilon) * scale + bias
 *
 * rms_normalization has no bias, and its mean is 0. The workspace holds one row of s. */
#include "../engine/ref.h"

/* In both operators, the residual is the last input and the sum is the last output. */
enum { X, SCALE, BIAS, LAYER_INPUTS = 4 };
enum { Y, MEAN, INV_STD_DEV };

/* True for layer_normalization. */
static bool is_centred(const tn_call *call) {
    return call->input_count == LAYER_INPUTS;
}

static int64_t row_length(const tn_call *call) {
    const tn_tensor *x = call->inputs[X];
    return count_within(x, (int32_t)call->params[TN_NORMALIZATION_AXIS].i, x->rank);
}

static void store_optional(const tn_call *call, uint32_t output, int64_t position, double value) {
    const tn_tensor *tensor = call->outputs[output];
    if (tensor)
        tn_store_float(element(tensor, position), tensor->dtype, value);
}

/* Loads x + residual, rounded as add would round it. An absent residual is -0, which changes no value. */
static void load_row(const tn_call *call, int64_t first, int64_t length, double *values) {
    const tn_tensor *x = call->inputs[X];
    const tn_tensor *residual = call->inputs[call->input_count - 1];
    for (int64_t i = 0; i < length; i++) {
        double sum =
            tn_load_float(element(x, first + i), x->dtype) + broadcast_float(residual, x, first + i, -0.0);
        values[i] = tn_round_float(x->dtype == TN_F64 ? sum : tn_round_float(sum, TN_F32), x->dtype);
        store_optional(call, call->output_count - 1, first + i, values[i]);
    }
}

/* The second pass makes the mean of a constant row exact. */
static long double mean_of(const double *values, int64_t length) {
    long double sum = 0, correction = 0;
    for (int64_t i = 0; i < length; i++)
        sum += values[i];

    long double mean = sum / length;
    for (int64_t i = 0; i < length && isfinite(mean); i++)
        correction += values[i] - mean;
    return mean + correction / length;
}

static void normalise_row(const tn_call *call, int64_t row, int64_t length) {
    const tn_tensor *y = call->outputs[Y];
    const tn_tensor *bias = is_centred(call) ? call->inputs[BIAS] : NULL;
    double *values = call->workspace;
    load_row(call, row * length, length, values);

    long double mean = is_centred(call) ? mean_of(values, length) : 0;
    long double squares = 0;
    for (int64_t i = 0; i < length; i++)
        squares += (values[i] - mean) * (values[i] - mean);
    long double inv_std_dev = 1 / sqrtl(squares / length + call->params[TN_NORMALIZATION_EPSILON].f);

    for (int64_t i = 0, p = row * length; i < length; i++, p++) {
        long double scaled = (values[i] - mean) * inv_std_dev * broadcast_float(call->inputs[SCALE], y, p, 1);
        tn_store_float(element(y, p), y->dtype, (double)(scaled + broadcast_float(bias, y, p, -0.0)));
    }

    if (!is_centred(call))
        return;
    store_optional(call, MEAN, row, (double)mean);
    store_optional(call, INV_STD_DEV, row, (double)inv_std_dev);
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    prepared->workspace_size = (uint64_t)row_length(call) * sizeof(double);
    return TN_OK;
}

static tn_status normalise(const tn_call *call) {
    int64_t rows = count_within(call->inputs[X], 0, (int32_t)call->params[TN_NORMALIZATION_AXIS].i);
    int64_t length = row_length(call);
    for (int64_t row = 0; row < rows; row++)
        normalise_row(call, row, length);
    return TN_OK;
}

REF_KERNEL(layer_normalization, .dtypes = TN_DTYPES(TN_FLOATS), .prepare = prepare, .run = normalise);
REF_KERNEL_OF_VERSION(rms_normalization, 2, .dtypes = TN_DTYPES(TN_FLOATS), .prepare = prepare,
                      .run = normalise);
