#include "conformance/ops/elementwise/unary_cases.h"

static void generate(case_suite *suite) {
    add_known(suite, (test_case){.inputs = {literal_vector(TN_BOOL, LITERALS(0, 1))}}, LITERALS(1, 0), 0);
    add_unary_cases(suite, signed_case);
}

OP_CHECK(not, .generate = generate, .benchmarks = BENCHMARKS({"bool", "T[16777216]"}),
         .tuning_call = "T[262144]");
