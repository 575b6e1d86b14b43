#include "functions.h"

#include "dense_call.h"

static bool overflows(double magnitude, tn_dtype dtype) {
    return isinf(tn_round_float(magnitude, tn_dtype_real(dtype)));
}

/* The first output before it is rounded to its dtype. NULL if the reference fails. */
static tn_tensor *unrounded_result(const case_result *result) {
    tn_tensor *inputs[TN_MAX_INPUT_FIELDS] = {0};
    for (int k = 0; k < TN_MAX_INPUT_FIELDS && result->inputs[k]; k++)
        inputs[k] = widened_like(result->inputs[k], result->inputs[k]);

    tn_tensor *wide = call_like_case(result, &result->reference, result->schema, inputs);
    for (int k = 0; k < TN_MAX_INPUT_FIELDS; k++)
        release(inputs[k]);
    return wide;
}

/* A table's error can carry a result across the largest finite value, in either direction. Only a real
 * operator of Tenon's, in a dtype narrower than f64, has a wider reference that says how far it went. */
static bool allow_overflow_edge(const case_result *result, int output, double relative, double *bounds) {
    const tn_tensor *expected = result->expected[output];
    bool has_wider =
        !result->definition && tn_dtype_is_float(result->inputs[0]->dtype) && expected->dtype != TN_F64;
    tn_tensor *wide = NULL;

    for (int64_t part = 0, count = part_count(expected); part < count; part++) {
        double value = get_part(expected, part), actual = get_part(result->actual[output], part);
        bool is_at_edge = isinf(value) != isinf(actual) && value * actual > 0 &&
                          overflows(fmin(fabs(value), fabs(actual)) / (1 - relative), expected->dtype);
        if (!is_at_edge)
            continue;

        if (isinf(value) && has_wider) {
            if (!wide && !(wide = unrounded_result(result)))
                return false;
            is_at_edge = fabs(doubles_of(wide)[part]) * (1 - relative) <= fabs(actual);
        }
        if (is_at_edge)
            bounds[part] = NAN;
    }
    release(wide);
    return true;
}

bool compare_function(const case_result *result, int output, double relative, double absolute) {
    const tn_tensor *expected = result->expected[output];
    if (is_identical(result, output))
        return true;

    double declared = result->declared.function_error;
    relative += declared * (1 + relative);

    /* A partial result, such as a half angle, may be subnormal where the result is not. */
    if (flushes(&result->declared))
        absolute += subnormal_limit_of(expected->dtype);

    double *bounds = allocate((size_t)part_count(expected) * sizeof *bounds);
    for (int64_t part = 0, count = part_count(expected); part < count; part++) {
        double value = get_part(expected, part);
        if (isfinite(value))
            bounds[part] = relative * fabs(value) + absolute;
    }

    bool passed = declared == 0 || allow_overflow_edge(result, output, relative, bounds);
    passed = passed && compare_within(result, output, bounds);
    release(bounds);
    return passed;
}

bool compare_exact_function(const case_result *result) {
    tn_dtype dtype = result->expected[0]->dtype;
    if (result->declared.function_error == 0 || !tn_dtype_is_float(dtype))
        return compare_exact(result, 0, false);
    return compare_function(result, 0, epsilon_of(dtype), min_subnormal_of(dtype));
}
