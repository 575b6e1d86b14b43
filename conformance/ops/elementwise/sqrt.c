#include "unary_cases.h"

static void generate(case_suite *suite) {
    add_function_cases(suite, LITERALS(0, 1, M_SQRT2, INFINITY, NAN));
    add_unary_cases(suite, positive_case);
}

OP_CHECK(sqrt, .generate = generate, .benchmarks = BENCHMARKS({"f32", "T[16777216]"}),
         .tuning_call = "T[262144]");
