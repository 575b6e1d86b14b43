#include "conformance/ops/elementwise/unary_cases.h"

static void generate(case_suite *suite) {
    add_known(suite, (test_case){.inputs = {literal_vector(suite->dtype, LITERALS(-3, 0, 4))}},
              LITERALS(0, 0, 4), 0);
    add_unary_cases(suite, signed_case);
}

OP_CHECK(relu, .generate = generate, .benchmarks = BENCHMARKS({"f32", "T[16777216]"}),
         .tuning_call = "T[262144]");
