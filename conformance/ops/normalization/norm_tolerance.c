/* y = (x - mean) / sqrt(variance + epsilon) * scale + bias, where rms_normalization takes the mean as 0.
 *
 * The mean may err as any sum does, and that error counts relative to the row's spread. So a variance from
 * deviations passes, while E[x^2] - E[x]^2 fails where the mean is large. */
#include "norm_tolerance.h"

typedef struct norm_inputs {
    const case_result *result;
    tn_dtype dtype;
    bool is_centred, has_residual;
    int64_t length;
    double epsilon;
    tn_tensor *x, *scale, *bias; /* As f64, in x's shape. x has the residual added. */
} norm_inputs;

typedef struct row_statistics {
    double mean, inverse; /* inverse = 1 / sqrt(variance + epsilon) */
    double mean_error;
    double relative_error; /* Of a normalised value. NaN where squares overflow or vanish. */
    double flush_error; /* Of a normalised value, where a deviation or a sum with the residual is flushed. */
    bool is_finite, is_constant;
} row_statistics;

/* Beyond this relative error, a first-order bound means nothing. */
static const double max_relative_error = 0.25;

static row_statistics statistics_of(const norm_inputs *given, int64_t row) {
    const double *x = doubles_of(given->x) + row * given->length;
    const tn_precision *declared = &given->result->declared;
    double count = (double)given->length, unit = unit_error_of(given->dtype);
    long double sum = 0, magnitudes = 0, squares = 0;
    row_statistics found = {.is_finite = true, .is_constant = given->is_centred};

    for (int64_t i = 0; i < given->length; i++) {
        sum += x[i];
        magnitudes += fabs(x[i]);
        found.is_finite &= isfinite(x[i]);
        found.is_constant &= x[i] == x[0];
    }
    if (given->is_centred) {
        found.mean = (double)(sum / count);
        found.mean_error =
            2 * unit * (double)magnitudes + underflow_of(declared, working_dtype(given->dtype));
    }

    for (int64_t i = 0; i < given->length; i++)
        squares += ((long double)x[i] - found.mean) * ((long double)x[i] - found.mean);
    long double variance = squares / count + given->epsilon;
    found.inverse = (double)(1 / sqrtl(variance));
    found.relative_error = found.mean_error * found.inverse + (count + 16) * unit;
    if (flushes(declared)) {
        tn_dtype stored = given->has_residual ? given->dtype : working_dtype(given->dtype);
        found.flush_error = 2 * subnormal_limit_of(stored) * found.inverse;
        found.relative_error += found.flush_error;
    }

    long double limit = max_finite_of(given->dtype) / 4;
    bool overflows = magnitudes > limit ||
                     squares + (long double)count * found.mean_error * found.mean_error > limit ||
                     variance > limit;
    if (overflows || variance < min_normal_of(given->dtype) / unit)
        found.relative_error = NAN;
    return found;
}

/* A kernel may round the normalised value to the dtype before scaling it, as ONNX does. */
static double bound_of_element(const norm_inputs *given, const row_statistics *row, int64_t position,
                               double expected) {
    double scale = fabs(doubles_of(given->scale)[position]);
    if (!row->is_finite)
        return 0;
    if (!isfinite(scale) || isnan(row->relative_error))
        return NAN;
    if (row->is_constant)
        return 0;

    double normalised = fabs(doubles_of(given->x)[position] - row->mean) * row->inverse;
    double error = (normalised + given->is_centred) * row->relative_error + row->flush_error +
                   normalised * given->result->declared.function_error;
    double scaled =
        after_rounding(given->result, scale * after_rounding(given->result, error, normalised, given->dtype),
                       scale * normalised, given->dtype);
    if (isnan(scaled) || row->relative_error > max_relative_error)
        return NAN;
    return isfinite(doubles_of(given->bias)[position])
               ? after_rounding(given->result, scaled, expected, given->dtype)
               : 0;
}

static double bound_of_statistic(const norm_inputs *given, const row_statistics *row, int output,
                                 tn_dtype dtype) {
    if (!row->is_finite)
        return output == NORM_MEAN ? NAN : 0;
    if (!(row->relative_error <= max_relative_error))
        return NAN;
    if (output == NORM_MEAN)
        return after_rounding(given->result, row->mean_error + row->flush_error / row->inverse, row->mean,
                              dtype);

    double relative = row->relative_error + given->result->declared.function_error;
    return after_rounding(given->result, relative * row->inverse, row->inverse, dtype);
}

static norm_inputs read_inputs(const case_result *result) {
    const tn_tensor *x = result->inputs[NORM_X];
    bool is_centred = strcmp(result->schema->name, "layer_normalization") == 0;
    const tn_tensor *residual = result->inputs[is_centred ? NORM_RESIDUAL : RMS_RESIDUAL];
    norm_inputs given = {
        .result = result,
        .dtype = x->dtype,
        .is_centred = is_centred,
        .has_residual = residual,
        .length = count_between(x, axis_of(result->test, x->rank, -1), x->rank),
        .epsilon = tn_round_float(number_of(result->test, "epsilon", 1e-5), working_dtype(x->dtype)),
        .x = widened_like(residual, x),
        .scale = widened_like(result->inputs[NORM_SCALE], x),
        .bias = widened_like(is_centred ? result->inputs[NORM_BIAS] : NULL, x)};

    for (int64_t i = 0, count = part_count(x); i < count; i++)
        doubles_of(given.x)[i] = tn_round_float(get_part(x, i) + doubles_of(given.x)[i], x->dtype);
    return given;
}

bool compare_norm_output(const case_result *result, int output) {
    const tn_tensor *expected = result->expected[output];
    if (output == NORM_SUM || tn_tensor_count(result->inputs[NORM_X]) == 0 || is_identical(result, output))
        return compare_exact(result, output, false);

    norm_inputs given = read_inputs(result);
    double *bounds = allocate((size_t)part_count(expected) * sizeof *bounds);
    for (int64_t row = 0; row < part_count(given.x) / given.length; row++) {
        row_statistics found = statistics_of(&given, row);
        if (output != NORM_Y)
            bounds[row] = bound_of_statistic(&given, &found, output, expected->dtype);
        for (int64_t i = row * given.length; output == NORM_Y && i < (row + 1) * given.length; i++)
            bounds[i] = bound_of_element(&given, &found, i, get_part(expected, i));
    }

    bool passed = compare_within(result, output, bounds);
    release(bounds);
    release(given.x);
    release(given.scale);
    release(given.bias);
    return passed;
}

bool compare_norm(const case_result *result) {
    return compare_norm_output(result, NORM_Y);
}
