#include "conformance/ops/elementwise/binary_cases.h"

static void generate(case_suite *suite) {
    add_ordering_cases(suite, LITERALS(1, 1, 0), LITERALS(0, 0, 0, 1, 1, 1));
}

OP_CHECK(less_or_equal, .generate = generate, .benchmarks = BENCHMARKS({"f32", "T[16777216] T[16777216]"}),
         .tuning_call = "T[262144] T[262144]");
