#include "epilogue.h"

#include "activations.h"
#include "conformance/suite/sums.h"

static const char *const activation_names[ALL_ACTIVATIONS] = {"none", "relu",       "gelu", "gelu_tanh",
                                                              "silu", "hard_swish", "clip"};

void set_activation(case_suite *suite, test_case *test, int64_t activation) {
    set_attr(test, "activation", tn_string(activation_names[activation]));
    if (activation != TN_ACTIVATION_CLIP)
        return;

    /* ReLU6, other bounds, one bound, and bounds that cross. */
    const double bounds[][2] = {{0, 6}, {0, 6}, {-0.7, 1.3}, {-INFINITY, 0.5}, {-1, INFINITY}, {2, 1}};
    const double *chosen = bounds[random_integer(&suite->random, 0, COUNT_OF(bounds) - 1)];
    set_attr(test, "min", isinf(chosen[0]) ? tn_none() : tn_f64(chosen[0]));
    set_attr(test, "max", isinf(chosen[1]) ? tn_none() : tn_f64(chosen[1]));
}

void set_random_activation(case_suite *suite, test_case *test) {
    int64_t drawn = random_integer(&suite->random, -2, EARLY_ACTIVATIONS - 1);
    set_activation(suite, test, drawn < 0 ? TN_ACTIVATION_NONE : drawn);
}

void add_known_epilogues(case_suite *suite, test_case test, uint32_t bias_input) {
    double relative = 8 * epsilon_of(suite->dtype);
    set_activation(suite, &test, TN_ACTIVATION_SILU);
    add_known(suite, test,
              LITERALS(-0.07194483984836623, -0.2689414213699951, 0.7310585786300049, 7.997317198956269),
              relative);
    set_activation(suite, &test, TN_ACTIVATION_HARD_SWISH);
    add_known(suite, test, LITERALS(0, -1 / 3.0, 2 / 3.0, 8), relative);

    /* The multiplier comes after the activation, and before the residual. */
    set_attr(&test, "activation", tn_string("clip"));
    set_attr(&test, "min", tn_f64(-2));
    set_attr(&test, "max", tn_f64(6));
    test.inputs[bias_input + 1] = literal_input(suite->dtype, SCALAR, LITERALS(10));
    test.inputs[bias_input + 2] = literal_input(suite->dtype, SCALAR, LITERALS(3));
    add_known(suite, test, LITERALS(4, 7, 13, 28), 0);
}

static int activation_of(const test_case *test) {
    int activation = ALL_ACTIVATIONS - 1;
    while (activation > TN_ACTIVATION_NONE && !attr_is(test, "activation", activation_names[activation]))
        activation--;
    return activation;
}

/* The values at each stage of the epilogue. All are f64, in y's shape. */
typedef struct stages {
    tn_tensor *products, *bias, *residual;
    tn_tensor *preactivation; /* The activation's argument. */
    tn_tensor *multiplier;    /* NULL if the call has none. */
    int activation;
    double clip_min, clip_max;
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

static double bound_of_scaled_integer(const case_result *result, double product, double bias,
                                      double residual) {
    if (!isfinite(product + bias + residual))
        return 0;
    double bound = after_rounding(result, 2 * FLT_EPSILON * fabs(product), product + bias, TN_F32);
    return residual == 0 ? bound : after_rounding(result, bound, product + bias + residual, TN_F32);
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
            magnitudes[i] = bound_of_scaled_integer(result, product, bias, residual);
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

/* The steepest slope of each activation that rounds. The others only choose among exact values. */
static const double max_slopes[ALL_ACTIVATIONS] = {[TN_ACTIVATION_GELU] = 1.13,
                                                   [TN_ACTIVATION_GELU_TANH] = 1.13,
                                                   [TN_ACTIVATION_SILU] = 1.1,
                                                   [TN_ACTIVATION_HARD_SWISH] = 1.5};

/* The bound of the activation's argument. */
static double bound_of_argument(const case_result *result, epilogue_spec epilogue, const stages *values,
                                int64_t i, double bound) {
    tn_dtype dtype = result->expected[0]->dtype;
    double product = doubles_of(values->products)[i];
    double bias = doubles_of(values->bias)[i];
    if (epilogue.factor_errors && epilogue.factor_errors[i] != 0)
        bound = after_rounding(result, bound + epilogue.factor_errors[i],
                               finite_magnitude(doubles_of(values->preactivation)[i]), dtype);

    /* A 16-bit kernel may round the sum of products, and round again after the bias. */
    bool has_later_steps = bias != 0 || doubles_of(values->residual)[i] != 0 || values->multiplier ||
                           max_slopes[values->activation] > 0;
    if (dtype != working_dtype(dtype) && isfinite(product) && has_later_steps)
        bound = after_rounding(result, after_rounding(result, bound, product, dtype),
                               finite_magnitude(product + bias), dtype);
    return bound;
}

/* Carries the bound of the activation's argument through the rest of the epilogue. */
static double bound_of_result(const case_result *result, epilogue_spec epilogue, const stages *values,
                              int64_t i, double bound) {
    tn_dtype dtype = result->expected[0]->dtype;
    double residual = doubles_of(values->residual)[i];

    /* After each step, `value` is at least as large as that step's result. */
    double value = doubles_of(values->preactivation)[i];
    if (values->activation == TN_ACTIVATION_CLIP && !isnan(value))
        value = fmin(fmax(value, values->clip_min), values->clip_max);

    /* As x times a gate, silu and hard_swish may give NaN at -infinity. */
    if (isnan(bound) || (value == -INFINITY && values->activation >= TN_ACTIVATION_SILU &&
                         values->activation != TN_ACTIVATION_CLIP))
        return NAN;
    if (!isfinite(value))
        return 0;

    double slope = max_slopes[values->activation];
    if (slope > 0)
        bound = (slope + result->declared.function_error) * bound + gelu_bound(result, value, value);

    /* The multiplier and a late residual each meet a rounded value. */
    if (values->multiplier) {
        double multiplier = doubles_of(values->multiplier)[i];
        if (isnan(multiplier))
            return 0;
        bound = fabs(multiplier) * after_rounding(result, bound, value, dtype);
        value *= multiplier;
        bound = isinf(multiplier) ? NAN : after_rounding(result, bound, value, dtype);
    }
    if (epilogue.adds_residual_first || residual == 0)
        return bound;

    bound = after_rounding(result, bound, value, dtype);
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
    set_attr(&without_activation, "min", tn_none());
    set_attr(&without_activation, "max", tn_none());
    case_result plain = *result;
    plain.test = &without_activation;
    for (uint32_t input = epilogue.bias_input; input < TN_MAX_INPUT_FIELDS; input++)
        plain.inputs[input] = NULL;

    uint32_t last_input = epilogue.bias_input + 2;
    const tn_tensor *multiplier = last_input < TN_MAX_INPUT_FIELDS ? result->inputs[last_input] : NULL;
    stages values = {.products = plain_products(&plain),
                     .bias = widened_bias(result, epilogue),
                     .residual = widened_like(result->inputs[epilogue.bias_input + 1], y),
                     .preactivation = widened_like(NULL, y),
                     .multiplier = multiplier ? widened_like(multiplier, y) : NULL,
                     .activation = activation_of(result->test),
                     .clip_min = tn_round_float(number_of(result->test, "min", -INFINITY), y->dtype),
                     .clip_max = tn_round_float(number_of(result->test, "max", INFINITY), y->dtype)};
    double *bounds = values.products ? bound_sums(result, &plain, epilogue, &values) : NULL;

    for (int64_t i = 0, count = part_count(y); bounds && i < count; i++) {
        bool is_undefined = epilogue.undefined && doubles_of(epilogue.undefined)[i] != 0;
        bounds[i] = bound_of_argument(result, epilogue, &values, i, is_undefined ? NAN : bounds[i]);
        bounds[i] = bound_of_result(result, epilogue, &values, i, bounds[i]);
    }
    bool passed = bounds && compare_within(result, 0, bounds);

    release(bounds);
    release(values.products);
    release(values.bias);
    release(values.residual);
    release(values.preactivation);
    release(values.multiplier);
    return passed;
}
