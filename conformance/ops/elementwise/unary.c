/* The cases of neg, abs, sqrt, exp and log. Beyond what add_elementwise catches, they catch an approximation
 * that fails near 1, at the ends of its range, or on subnormals. */
#include "unary.h"

#include "conformance/compare/functions.h"

test_case signed_case(case_suite *suite, shape dims) {
    return (test_case){.inputs = {special_input(suite->dtype, dims, 100)}};
}

/* Ordinary values are in [0, 100). */
static test_case positive_case(case_suite *suite, shape dims) {
    test_case test = signed_case(suite, dims);
    test.inputs[0].low = 0;
    return test;
}

void add_unary_cases(case_suite *suite, case_maker make) {
    input_spec any_bits = {.dtype = suite->dtype, .shape = SHAPE(5000), .filling = ANY_BITS};
    add_case(suite, LABEL("special-values"), (test_case){.inputs = {any_bits}});
    add_elementwise(suite, make);
}

/* For a function of floats. `known` has its values at 0, 1, 2, infinity and minus infinity. */
static void add_function_cases(case_suite *suite, literals known) {
    test_case landmarks = {.inputs = {literal_vector(suite->dtype, LITERALS(0, 1, 2, INFINITY, -INFINITY))}};
    add_known(suite, landmarks, known, 3 * epsilon_of(suite->dtype));

    /* Near 1, where log cancels; past the ends of exp's range in f32 and f64; and the subnormals. */
    const double ranges[][2] = {
        {0.5, 2}, {0.999, 1.001}, {-110, 95}, {-750, 715}, {0, 100 * min_subnormal_of(suite->dtype)}};
    shape dims = SHAPE(by_tier(suite, 5000, 500000));
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        add_case(suite, LABEL("ranges"),
                 (test_case){.inputs = {uniform_input(suite->dtype, dims, ranges[i][0], ranges[i][1])}});
}

/* The tolerance of exp, log and a complex abs. It allows 2 ulp for the function, and 1 more for the reference
 * and for roundings. An ulp is at most eps |y|. In f16 and bf16, such an error can only move the final
 * rounding by one ulp. */
static bool compare_rounded(const case_result *result) {
    tn_dtype dtype = result->expected[0]->dtype;
    double epsilons = tn_dtype_size(dtype) == 2 ? 1 : 3;
    return compare_function(result, 0, epsilons * epsilon_of(dtype), min_subnormal_of(dtype));
}

static void generate_neg(case_suite *suite) {
    test_case known = {.inputs = {literal_vector(suite->dtype, LITERALS(3, 4))}};
    add_known(suite, known, suite->dtype == TN_U8 ? LITERALS(253, 252) : LITERALS(-3, -4), 0);
    add_unary_cases(suite, signed_case);
}

OP_CHECK(neg, .generate = generate_neg, .benchmarks = BENCHMARKS({"f32", "T[16777216]"}),
         .tuning_call = "T[262144]");

static void generate_abs(case_suite *suite) {
    double first = suite->dtype == TN_U8 ? 3 : -3;
    test_case known = {.inputs = {literal_vector(suite->dtype, LITERALS(first, 4))}};
    if (tn_dtype_is_complex(suite->dtype))
        add_known(suite, known, LITERALS(5), 2 * epsilon_of(suite->dtype));
    else
        add_known(suite, known, LITERALS(3, 4), 0);

    add_unary_cases(suite, signed_case);
}

/* Only a complex magnitude is rounded. */
static bool compare_abs(const case_result *result) {
    if (tn_dtype_is_complex(result->test->dtype))
        return compare_rounded(result);
    return compare_exact(result, 0, false);
}

OP_CHECK(abs, .generate = generate_abs, .compare = compare_abs,
         .benchmarks = BENCHMARKS({"f32", "T[16777216]"}), .tuning_call = "T[262144]");

static void generate_sqrt(case_suite *suite) {
    add_function_cases(suite, LITERALS(0, 1, M_SQRT2, INFINITY, NAN));
    add_unary_cases(suite, positive_case);
}

OP_CHECK(sqrt, .generate = generate_sqrt, .compare = compare_exact_function,
         .benchmarks = BENCHMARKS({"f32", "T[16777216]"}), .tuning_call = "T[262144]");

static test_case make_exp(case_suite *suite, shape dims) {
    return (test_case){.inputs = {special_input(suite->dtype, dims, 12)}};
}

static void generate_exp(case_suite *suite) {
    add_function_cases(suite, LITERALS(1, M_E, 7.38905609893065, INFINITY, 0));
    add_unary_cases(suite, make_exp);
}

OP_CHECK(exp, .generate = generate_exp, .compare = compare_rounded,
         .benchmarks = BENCHMARKS({"f32", "T[16777216]"}), .tuning_call = "T[262144]");

static void generate_log(case_suite *suite) {
    add_function_cases(suite, LITERALS(-INFINITY, 0, M_LN2, INFINITY, NAN));
    add_unary_cases(suite, positive_case);
}

OP_CHECK(log, .generate = generate_log, .compare = compare_rounded,
         .benchmarks = BENCHMARKS({"f32", "T[16777216]"}), .tuning_call = "T[262144]");
