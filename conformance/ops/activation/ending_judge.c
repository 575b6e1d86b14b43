#include "ending_judge.h"

#include "activation_cases.h"
#include "conformance/suite/sums.h"

void set_random_activation(case_suite *suite, test_case *test) {
    static const char *const names[] = {"none", "none", "none", "relu", "gelu", "gelu_tanh"};
    set_attr(test, "activation", tn_string(names[random_whole(&suite->random, 0, COUNT_OF(names) - 1)]));
}

/* All are f64, in y's shape. */
typedef struct steps {
    tn_tensor *products, *bias, *residual;
    tn_tensor *activated; /* What the activation is applied to. */
} steps;

static tn_tensor *widened_bias(const case_result *result, product_ending form) {
    const tn_tensor *bias = result->inputs[form.bias_input];
    if (!bias || form.axes_after_bias == 0)
        return widened_like(bias, result->expected[0]);
    int64_t lengths[TN_MAX_RANK] = {bias->shape[0]};
    for (int32_t axis = 1; axis <= form.axes_after_bias; axis++)
        lengths[axis] = 1;
    tn_tensor column = tn_tensor_of(bias->data, bias->dtype, 1 + form.axes_after_bias, lengths);
    return widened_like(&column, result->expected[0]);
}

/* Floats are multiplied in f64. */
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

/* Fills in what the activation is applied to, and returns its bounds. */
static double *bound_sums(const case_result *result, const case_result *plain, product_ending form,
                          const steps *values) {
    int64_t count = part_count(values->products);
    double *sizes = allocate((size_t)count * sizeof *sizes);
    for (int64_t i = 0; i < count; i++) {
        double product = doubles_of(values->products)[i], bias = doubles_of(values->bias)[i];
        double residual = form.adds_residual_first ? doubles_of(values->residual)[i] : 0;
        doubles_of(values->activated)[i] = product + bias + residual;
        sizes[i] = finite_size(bias) + finite_size(residual);
        if (form.terms == 0)
            sizes[i] = isfinite(product + bias)
                           ? after_rounding(2 * FLT_EPSILON * fabs(product), product + bias, TN_F32)
                           : 0;
    }
    if (form.terms == 0)
        return sizes;
    further_terms further = {.sizes = sizes, .step = common_step(result->inputs[form.bias_input])};
    if (form.adds_residual_first)
        further.step = fmin(further.step, common_step(result->inputs[form.bias_input + 1]));
    double *bounds = bound_sums_of_products(plain, values->activated, form.terms + 2, further);
    release(sizes);
    return bounds;
}

/* No activation has a slope above this. */
static const double steepest = 1.13;

static double bound_of_element(const case_result *result, product_ending form, const steps *values, int64_t i,
                               double bound, bool has_gelu) {
    tn_dtype dtype = result->expected[0]->dtype;
    double product = doubles_of(values->products)[i], bias = doubles_of(values->bias)[i];
    double residual = doubles_of(values->residual)[i], sum = doubles_of(values->activated)[i];
    if (dtype != working_dtype(dtype) && isfinite(product) && (bias != 0 || residual != 0 || has_gelu))
        bound = after_rounding(after_rounding(bound, product, dtype), finite_size(product + bias), dtype);
    if (!isfinite(sum) || isnan(bound))
        return isnan(bound) ? NAN : 0;
    if (has_gelu)
        bound = steepest * bound + activation_bound(dtype, fabs(sum), fmin(sum, 0));
    if (form.adds_residual_first || residual == 0)
        return bound;
    bound = after_rounding(bound, sum, dtype);
    if (!isfinite(residual) && !isnan(bound))
        return 0;
    return after_rounding(bound, get_part(result->expected[0], i), dtype);
}

bool judge_ending(const case_result *result, product_ending form) {
    const tn_tensor *y = result->expected[0];
    if (is_identical(result, 0))
        return true;
    test_case without_activation = *result->test;
    set_attr(&without_activation, "activation", tn_none());
    case_result plain = *result;
    plain.test = &without_activation;
    plain.inputs[form.bias_input] = plain.inputs[form.bias_input + 1] = NULL;

    steps values = {.products = plain_products(&plain),
                    .bias = widened_bias(result, form),
                    .residual = widened_like(result->inputs[form.bias_input + 1], y),
                    .activated = widened_like(NULL, y)};
    double *bounds = values.products ? bound_sums(result, &plain, form, &values) : NULL;
    bool has_gelu =
        attr_is(result->test, "activation", "gelu") || attr_is(result->test, "activation", "gelu_tanh");
    for (int64_t i = 0, count = part_count(y); bounds && i < count; i++)
        bounds[i] = bound_of_element(result, form, &values, i, bounds[i], has_gelu);
    bool passed = bounds && judge_within(result, 0, bounds);
    release(bounds);
    release(values.products);
    release(values.bias);
    release(values.residual);
    release(values.activated);
    return passed;
}
