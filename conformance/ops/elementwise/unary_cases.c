#include "unary_cases.h"

test_case signed_case(case_suite *suite, shape dims) {
    return (test_case){.inputs = {special_input(suite->dtype, dims, 100)}};
}

test_case positive_case(case_suite *suite, shape dims) {
    test_case test = signed_case(suite, dims);
    test.inputs[0].low = 0;
    return test;
}

void add_unary_cases(case_suite *suite, case_maker make) {
    input_spec any_bits = {.dtype = suite->dtype, .shape = SHAPE(5000), .filling = ANY_BITS};
    add_case(suite, "special-values", (test_case){.inputs = {any_bits}});
    add_elementwise(suite, make);
}

void add_function_cases(case_suite *suite, literals known) {
    test_case landmarks = {.inputs = {literal_vector(suite->dtype, LITERALS(0, 1, 2, INFINITY, -INFINITY))}};
    add_known(suite, landmarks, known, 3 * epsilon_of(suite->dtype));
    const double ranges[][2] = {
        {0.5, 2}, {0.999, 1.001}, {-110, 95}, {-750, 715}, {0, 100 * tiniest_of(suite->dtype)}};
    shape dims = SHAPE(by_tier(suite, 5000, 500000));
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        add_case(suite, "ranges",
                 (test_case){.inputs = {uniform_input(suite->dtype, dims, ranges[i][0], ranges[i][1])}});
}

/* The function's own 2 ulp, half an ulp for the reference, and as much again since an ulp is up to eps |y|.
 * In f16 and bf16 that error can only move the final rounding by one step. */
bool judge_function(const case_result *result) {
    tn_dtype dtype = result->expected[0]->dtype;
    double epsilons = tn_dtype_size(dtype) == 2 ? 1 : 3;
    return judge_close(result, 0, epsilons * epsilon_of(dtype), tiniest_of(dtype));
}
