#include "binary_cases.h"

static void generate(case_suite *suite) {
    add_ordering_cases(suite, LITERALS(1, 1, 1), LITERALS(NAN, NAN, NAN, 0, 0, -INFINITY));
}

OP_CHECK(max, .generate = generate, .benchmarks = BENCHMARKS({"f32", "T[16777216] T[16777216]"}),
         .tuning_call = "T[262144] T[262144]");
