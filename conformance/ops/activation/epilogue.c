#include "epilogue.h"

#include "activations.h"
#include "conformance/suite/sums.h"

void set_random_activation(case_suite *suite, test_case *test) {
    static const char *const names[] = {"none", "none", "none", "relu", "gelu", "gelu_tanh"};
    set_attr(test, "activation", tn_string(names[random_integer(&suite->random, 0, COUNT_OF(names) - 1)]));
}

/* The values at each stage of the epilogue. All are f64, in y's shape. */
typedef struct stages {
    tn_tensor *products, *bias, *residual;
    tn_tensor *preactivation; /* The activation's argument. */
} stages;

static tn_tensor *widened_bias(const case_result *result, epilogue_spec epilogue) {
    const tn_tensor *bias = result->inputs[epilogue.bias_input];
    if (!bias || epilogue.axes_after_bias == 0)
        return widened_like(bias, result->expected[0]);

    int64_t lengths[TN_MAX_RANK] = {bias->shape[0]};
    for (int32_t axis = 1; axis <= epilogue.axes_after_bias; axis++)
        lengths[axis] = 1;
    tn_tensor column = tn_tensor_of(bias->data, bias->dtype, 1 + epilogue.axes_after_bias, lengths);
    return widened_like(&column, result->expected[0]);
}

/* The sums of products without any epilogue, from the reference. Floats are multiplied in f64. */
static tn_tensor *plain_products(const case_result *plain) {
    tn_tensor *inputs[TN_MAX_INPUT_FIELDS];
    memcpy(inputs, plain->inputs, sizeof inputs);
    bool has_floats = tn_dtype_is_float(inputs[0]->dtype);
    for (int k = 0; k < 2 && has_floats; k++)
        inputs[k] = widened_like(inputs[k], inputs[k]);

    tn_tensor *products = call_like_case(plain, &plain->reference, plain->schema, inputs);
    for (int k = 0; k < 2 && has_floats; k++)
        release(inputs[k]);

    tn_tensor *wide = products ? widened_like(products, products) : NULL;
    release(products);
    return wide;
}

/* Fills in the preactivation values, and returns their bounds. */
static double *bound_sums(const case_result *result, const case_result *plain, epilogue_spec epilogue,
                          const stages *values) {
    int64_t count = part_count(values->products);
    double *magnitudes = allocate((size_t)count * sizeof *magnitudes);
    for (int64_t i = 0; i < count; i++) {
        double product = doubles_of(values->products)[i], bias = doubles_of(values->bias)[i];
        double residual = epilogue.adds_residual_first ? doubles_of(values->residual)[i] : 0;
        doubles_of(values->preactivation)[i] = product + bias + residual;
        magnitudes[i] = finite_magnitude(bias) + finite_magnitude(residual);

        /* An integer sum errs only where it is scaled and rounded, so its bound is complete here. */
        if (epilogue.terms == 0)
            magnitudes[i] = isfinite(product + bias) ? after_rounding(result, 2 * FLT_EPSILON * fabs(product),
                                                                      product + bias, TN_F32)
                                                     : 0;
    }
    if (epilogue.terms == 0)
        return magnitudes;

    /* In a float sum, the bias and an early residual are two more terms. */
    further_terms further = {.magnitudes = magnitudes,
                             .step = common_step(result->inputs[epilogue.bias_input])};
    if (epilogue.adds_residual_first)
        further.step = fmin(further.step, common_step(result->inputs[epilogue.bias_input + 1]));
    double *bounds =
        bound_sums_of_products(plain, values->preactivation, epilogue.kind, epilogue.terms, further);
    release(magnitudes);
    return bounds;
}

/* No activation has a slope above this. */
static const double max_slope = 1.13;

/* Carries the bound of one preactivation value through the rest of the epilogue. */
static double bound_of_element(const case_result *result, epilogue_spec epilogue, const stages *values,
                               int64_t i, double bound, bool has_gelu) {
    tn_dtype dtype = result->expected[0]->dtype;
    double product = doubles_of(values->products)[i];
    double bias = doubles_of(values->bias)[i];
    double residual = doubles_of(values->residual)[i];
    double sum = doubles_of(values->preactivation)[i];

    /* A 16-bit kernel may round the sum of products, and round again after the bias. */
    if (dtype != working_dtype(dtype) && isfinite(product) && (bias != 0 || residual != 0 || has_gelu))
        bound = after_rounding(result, after_rounding(result, bound, product, dtype),
                               finite_magnitude(product + bias), dtype);
    if (isnan(bound))
        return NAN;
    if (!isfinite(sum))
        return 0;

    if (has_gelu)
        bound = (max_slope + result->declared.function_error) * bound + gelu_bound(result, sum, sum);
    if (epilogue.adds_residual_first || residual == 0)
        return bound;

    /* A late residual is added to the rounded activation. */
    bound = after_rounding(result, bound, sum, dtype);
    if (!isfinite(residual) && !isnan(bound))
        return 0;
    return after_rounding(result, bound, get_part(result->expected[0], i), dtype);
}

bool compare_with_epilogue(const case_result *result, epilogue_spec epilogue) {
    const tn_tensor *y = result->expected[0];
    if (is_identical(result, 0))
        return true;

    /* The same call without its epilogue. */
    test_case without_activation = *result->test;
    set_attr(&without_activation, "activation", tn_none());
    case_result plain = *result;
    plain.test = &without_activation;
    plain.inputs[epilogue.bias_input] = plain.inputs[epilogue.bias_input + 1] = NULL;

    stages values = {.products = plain_products(&plain),
                     .bias = widened_bias(result, epilogue),
                     .residual = widened_like(result->inputs[epilogue.bias_input + 1], y),
                     .preactivation = widened_like(NULL, y)};
    double *bounds = values.products ? bound_sums(result, &plain, epilogue, &values) : NULL;

    bool has_gelu =
        attr_is(result->test, "activation", "gelu") || attr_is(result->test, "activation", "gelu_tanh");
    for (int64_t i = 0, count = part_count(y); bounds && i < count; i++) {
        bool is_undefined = epilogue.undefined && doubles_of(epilogue.undefined)[i] != 0;
        bounds[i] = is_undefined ? NAN : bound_of_element(result, epilogue, &values, i, bounds[i], has_gelu);
    }
    bool passed = bounds && compare_within(result, 0, bounds);

    release(bounds);
    release(values.products);
    release(values.bias);
    release(values.residual);
    release(values.preactivation);
    return passed;
}
