#include "unary_cases.h"

static void generate(case_suite *suite) {
    add_function_cases(suite, LITERALS(-INFINITY, 0, M_LN2, INFINITY, NAN));
    add_unary_cases(suite, positive_case);
}

OP_CHECK(log, .generate = generate, .judge = judge_function, .benchmarks = BENCHMARKS({"f32", "T[16777216]"}),
         .tuning_call = "T[262144]");
