#include "unary_cases.h"

static test_case make(case_suite *suite, shape dims) {
    return (test_case){.inputs = {special_input(suite->dtype, dims, 12)}};
}

static void generate(case_suite *suite) {
    add_function_cases(suite, LITERALS(1, M_E, 7.38905609893065, INFINITY, 0));
    add_unary_cases(suite, make);
}

OP_CHECK(exp, .generate = generate, .judge = judge_function, .benchmarks = BENCHMARKS({"f32", "T[16777216]"}),
         .tuning_call = "T[262144]");
