#include "conformance/ops/elementwise/binary_cases.h"

static void generate(case_suite *suite) {
    add_ordering_cases(suite, LITERALS(1, 0, 0), LITERALS(0, 0, 0, 0, 0, 0));
}

OP_CHECK(less, .generate = generate, .benchmarks = BENCHMARKS({"f32", "T[16777216] T[16777216]"}),
         .tuning_call = "T[262144] T[262144]");
