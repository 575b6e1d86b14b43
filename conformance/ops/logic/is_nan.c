#include "conformance/ops/elementwise/unary_cases.h"

static void generate(case_suite *suite) {
    test_case known = {
        .inputs = {literal_vector(suite->dtype, LITERALS(NAN, -NAN, INFINITY, -INFINITY, 0, 1))}};
    add_known(suite, known, LITERALS(1, 1, 0, 0, 0, 0), 0);
    add_unary_cases(suite, signed_case);
}

OP_CHECK(is_nan, .generate = generate, .benchmarks = BENCHMARKS({"f32", "T[16777216]"}),
         .tuning_call = "T[262144]");
