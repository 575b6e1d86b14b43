#include "unary_cases.h"

static void generate(case_suite *suite) {
    test_case known = {.inputs = {literal_vector(suite->dtype, LITERALS(3, 4))}};
    add_known(suite, known, suite->dtype == TN_U8 ? LITERALS(253, 252) : LITERALS(-3, -4), 0);
    add_unary_cases(suite, signed_case);
}

OP_CHECK(neg, .generate = generate, .benchmarks = BENCHMARKS({"f32", "T[16777216]"}),
         .tuning_call = "T[262144]");
