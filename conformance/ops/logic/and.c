#include "conformance/ops/elementwise/binary_cases.h"

static void generate(case_suite *suite) {
    test_case table = {.inputs = {literal_vector(TN_BOOL, LITERALS(0, 0, 1, 1)),
                                  literal_vector(TN_BOOL, LITERALS(0, 1, 0, 1))}};
    add_known(suite, table, LITERALS(0, 0, 0, 1), 0);
    add_broadcasting_cases(suite, close_pair);
}

OP_CHECK(and, .generate = generate, .benchmarks = BENCHMARKS({"bool", "T[16777216] T[16777216]"}),
         .tuning_call = "T[262144] T[262144]");
