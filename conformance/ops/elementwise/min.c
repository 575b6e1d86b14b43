#include "binary_cases.h"

static void generate(case_suite *suite) {
    add_ordering_cases(suite, LITERALS(0, 1, 0), LITERALS(NAN, NAN, NAN, 0, 0, -INFINITY));
}

OP_CHECK(min, .generate = generate, .benchmarks = BENCHMARKS({"f32", "T[16777216] T[16777216]"}),
         .tuning_call = "T[262144] T[262144]");
