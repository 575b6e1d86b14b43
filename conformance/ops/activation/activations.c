/* The cases of the activations, and of the roundings, sin, cos and erf, which are tested alike. They catch an
 * approximation that is wrong in part of its range, and a lost NaN, infinity or signed zero. */
#include "activations.h"

#include "conformance/compare/functions.h"
#include "conformance/ops/elementwise/unary.h"

/* Ordinary values are in [-6, 6), where the functions bend. */
static test_case bending_case(case_suite *suite, shape dims) {
    return (test_case){.inputs = {special_input(suite->dtype, dims, 6)}};
}

/* Adds a known answer: the call `like` must map each of `inputs` to the corresponding entry of `known`. */
static void add_known_values(case_suite *suite, test_case like, literals inputs, literals known) {
    like.inputs[0] = literal_vector(suite->dtype, inputs);
    like.known_absolute = 2 * min_subnormal_of(suite->dtype);
    add_known(suite, like, known, 4 * epsilon_of(suite->dtype));
}

/* Catches a polynomial or an argument reduction that fails in part of the range. The call `like` gets values
 * of every magnitude, from the subnormals up. */
static void add_activation_ranges(case_suite *suite, test_case like) {
    const double magnitudes[] = {
        100 * min_subnormal_of(suite->dtype), 1e-20, 1e-4, 0.1, 1, 4, 12, 30, 110, 760, 4e4, 4e6, 1e13};
    for (size_t i = 0; i < COUNT_OF(magnitudes); i++) {
        like.inputs[0] =
            uniform_input(suite->dtype, SHAPE(by_tier(suite, 3000, 300000)), -magnitudes[i], magnitudes[i]);
        add_case(suite, LABEL("ranges"), like);
    }
}

/* Known values and ranges for an operator without attributes, and then the standard unary cases. */
static void add_activation_cases(case_suite *suite, literals inputs, literals known) {
    add_known_values(suite, (test_case){0}, inputs, known);
    add_activation_ranges(suite, (test_case){0});
    add_unary_cases(suite, bending_case);
}

/* For sin and cos: the values nearest to the zeros at (k + `phase`) pi, where only an accurate argument
 * reduction keeps the relative error small. */
static void add_near_zeros(case_suite *suite, double phase) {
    for (int64_t max_k = 40; max_k < 1LL << 45; max_k *= 30) {
        literals zeros = {.count = CASE_LITERALS};
        for (int i = 0; i < zeros.count; i++)
            zeros.values[i] = ((double)random_integer(&suite->random, -max_k, max_k) + phase) * M_PI;
        test_case test = {.inputs = {literal_vector(suite->dtype, zeros)}};
        add_case(suite, LABEL("ranges"), test);
    }
}

/* In f16 and bf16, the function's error can only move the final rounding by one ulp. */
static double relative_bound(tn_dtype dtype, double epsilons) {
    return (tn_dtype_size(dtype) == 2 ? 1 : epsilons) * epsilon_of(dtype);
}

static bool compare_activation(const case_result *result) {
    tn_dtype dtype = result->expected[0]->dtype;
    return compare_function(result, 0, relative_bound(dtype, 4), 2 * min_subnormal_of(dtype));
}

/* In the negative tail, 1 + erf cancels, which leaves an absolute error. Both parts are 1.5 times what an erf
 * within the bound above would give, since the polynomials of PyTorch and oneDNN need 1.17 and 1.32 times. */
double gelu_bound(const case_result *result, double x, double y) {
    tn_dtype dtype = result->expected[0]->dtype;
    double cancellation = 3 * epsilon_of(working_dtype(dtype)) * fmin(fmax(-x, 0), 10);
    double bound =
        relative_bound(dtype, 6) * fabs(y) + cancellation + 2 * underflow_of(&result->declared, dtype);
    if (result->declared.function_error == 0)
        return bound;
    return after_rounding(result, bound + result->declared.function_error * fabs(x), y, dtype);
}

static bool compare_gelu(const case_result *result) {
    const tn_tensor *x = result->inputs[0], *y = result->expected[0];
    if (is_identical(result, 0))
        return true;

    double *bounds = allocate((size_t)part_count(y) * sizeof *bounds);
    for (int64_t i = 0, count = part_count(y); i < count; i++)
        if (isfinite(get_part(y, i)))
            bounds[i] = gelu_bound(result, isinf(get_part(x, i)) ? -10 : get_part(x, i), get_part(y, i));

    bool passed = compare_within(result, 0, bounds);
    release(bounds);
    return passed;
}

/* These functions cost the reference more than arithmetic does. */
static double activation_work(const test_case *test, const call_outline *outline) {
    (void)test;
    return 2 * outline->output_elements;
}

#define ACTIVATION_TIMING                                                                                    \
    .work = activation_work,                                                                                 \
    .benchmarks = BENCHMARKS({"f32", "T[128,1536]@-4:4"}, {"f32", "T[16777216]@-4:4"}),                      \
    .tuning_call = "T[262144]"

static void generate_relu(case_suite *suite) {
    add_known(suite, (test_case){.inputs = {literal_vector(suite->dtype, LITERALS(-3, 0, 4))}},
              LITERALS(0, 0, 4), 0);
    add_unary_cases(suite, signed_case);
}

OP_CHECK(relu, .generate = generate_relu, .benchmarks = BENCHMARKS({"f32", "T[16777216]"}),
         .tuning_call = "T[262144]");

static test_case make_leaky_relu(case_suite *suite, shape dims) {
    test_case test = signed_case(suite, dims);
    set_attr(&test, "alpha", tn_f64(one_in(suite, 4) ? random_between(&suite->random, -3, 3) : 0.1));
    set_decoy(&test, "alpha", tn_f64(0.7));
    return test;
}

static void generate_leaky_relu(case_suite *suite) {
    test_case known = {.inputs = {literal_vector(suite->dtype, LITERALS(-8, 0, 4, NAN, -INFINITY))}};
    set_attr(&known, "alpha", tn_f64(0.25));
    add_known(suite, known, LITERALS(-2, 0, 4, NAN, -INFINITY), 0);
    add_unary_cases(suite, make_leaky_relu);
}

OP_CHECK(leaky_relu, .generate = generate_leaky_relu, .benchmarks = BENCHMARKS({"f32", "T[16777216]"}),
         .tuning_call = "T[262144]");

static test_case make_elu(case_suite *suite, shape dims) {
    test_case test = bending_case(suite, dims);
    set_attr(&test, "alpha", tn_f64(one_in(suite, 2) ? random_between(&suite->random, -3, 3) : 1));
    set_decoy(&test, "alpha", tn_f64(0.7));
    return test;
}

/* Just below 0, exp(x) - 1 cancels. */
static void generate_elu(case_suite *suite) {
    test_case doubled = {0};
    set_attr(&doubled, "alpha", tn_f64(2));
    add_known_values(suite, doubled, LITERALS(-1, -0x1p-12, 3, -INFINITY, NAN),
                     LITERALS(-1.2642411176571153, -4.8822165020556696e-4, 3, -2, NAN));
    add_activation_ranges(suite, (test_case){0});
    add_unary_cases(suite, make_elu);
}

OP_CHECK(elu, .generate = generate_elu, .compare = compare_activation, ACTIVATION_TIMING);

/* exp(x) overflows for a large x, and for a very negative x it is lost beside the 1. */
static void generate_softplus(case_suite *suite) {
    add_activation_cases(suite, LITERALS(0, 1000, -80, INFINITY, -INFINITY, NAN),
                         LITERALS(M_LN2, 1000, 1.8048513878454153e-35, INFINITY, 0, NAN));
}

OP_CHECK(softplus, .generate = generate_softplus, .compare = compare_activation, ACTIVATION_TIMING);

/* Catches a tie that goes the wrong way, a lost sign of zero, and a trip through an integer that is too
 * narrow. */
static void add_rounding_cases(case_suite *suite, literals known) {
    test_case ties = {
        .inputs = {literal_vector(suite->dtype, LITERALS(0.5, 1.5, 2.5, -0.5, -2.5, 2.75, -INFINITY, NAN))}};
    add_known(suite, ties, known, 0);
    add_activation_ranges(suite, (test_case){0});
    add_unary_cases(suite, bending_case);
}

static void generate_floor(case_suite *suite) {
    add_rounding_cases(suite, LITERALS(0, 1, 2, -1, -3, 2, -INFINITY, NAN));
}

static void generate_ceil(case_suite *suite) {
    add_rounding_cases(suite, LITERALS(1, 2, 3, -0.0, -2, 3, -INFINITY, NAN));
}

static void generate_round(case_suite *suite) {
    add_rounding_cases(suite, LITERALS(0, 2, 2, -0.0, -2, 3, -INFINITY, NAN));
}

OP_CHECK(floor, .generate = generate_floor, ACTIVATION_TIMING);
OP_CHECK(ceil, .generate = generate_ceil, ACTIVATION_TIMING);
OP_CHECK(round, .generate = generate_round, ACTIVATION_TIMING);

static test_case make_gelu(case_suite *suite, shape dims) {
    test_case test = bending_case(suite, dims);
    set_attr(&test, "approximate", tn_string(one_in(suite, 2) ? "tanh" : "none"));
    return test;
}

/* Both approximations, up to the largest x, where an intermediate x^3 overflows. */
static void generate_gelu(case_suite *suite) {
    double largest = suite->dtype == TN_F32 ? FLT_MAX : 49152;
    for (int is_tanh = 0; is_tanh < 2; is_tanh++) {
        test_case like = {0};
        set_attr(&like, "approximate", tn_string(is_tanh ? "tanh" : "none"));
        double at_one = is_tanh ? 0.8411919906082768 : 0.841344746068543;
        add_known_values(suite, like, LITERALS(INFINITY, largest, 12, 0, 1, NAN),
                         LITERALS(INFINITY, largest, 12, 0, at_one, NAN));
        add_activation_ranges(suite, like);

        like.inputs[0] = (input_spec){.dtype = suite->dtype, .shape = SHAPE(5000), .filling = ANY_BITS};
        add_case(suite, LABEL("special-values"), like);
    }

    add_elementwise(suite, make_gelu);
}

OP_CHECK(gelu, .generate = generate_gelu, .compare = compare_gelu, ACTIVATION_TIMING);

/* Far from 0, exp(-x) overflows, and a result near 0 must keep its relative accuracy. */
static void generate_sigmoid(case_suite *suite) {
    add_activation_cases(suite, LITERALS(0, 1, -80, INFINITY, -INFINITY, NAN),
                         LITERALS(0.5, 0.7310585786300049, 1.8048513878454153e-35, 1, 0, NAN));
}

OP_CHECK(sigmoid, .generate = generate_sigmoid, .compare = compare_activation, ACTIVATION_TIMING);

/* From x = 46 on, a quotient of exp(2x) would be infinity over infinity in f32. */
static void generate_tanh(case_suite *suite) {
    add_activation_cases(suite, LITERALS(46, 100, -100, INFINITY, -INFINITY, 0.5, NAN),
                         LITERALS(1, 1, -1, 1, -1, 0.46211715726000974, NAN));
}

OP_CHECK(tanh, .generate = generate_tanh, .compare = compare_activation, ACTIVATION_TIMING);

static void generate_erf(case_suite *suite) {
    add_activation_cases(suite, LITERALS(NAN, 0.5, INFINITY, -INFINITY, 0),
                         LITERALS(NAN, 0.5204998778130465, 1, -1, 0));
}

OP_CHECK(erf, .generate = generate_erf, .compare = compare_activation, ACTIVATION_TIMING);

static void generate_sin(case_suite *suite) {
    add_near_zeros(suite, 0);
    add_activation_cases(
        suite, LITERALS(0, 1, -3, 22, INFINITY, NAN),
        LITERALS(0, 0.8414709848078965, -0.1411200080598672, -0.008851309290403876, NAN, NAN));
}

OP_CHECK(sin, .generate = generate_sin, .compare = compare_activation, ACTIVATION_TIMING);

static void generate_cos(case_suite *suite) {
    add_near_zeros(suite, 0.5);
    add_activation_cases(
        suite, LITERALS(0, 1, -3, 11, INFINITY, NAN),
        LITERALS(1, 0.5403023058681398, -0.9899924966004454, 0.004425697988050785, NAN, NAN));
}

OP_CHECK(cos, .generate = generate_cos, .compare = compare_activation, ACTIVATION_TIMING);
