#include "binary_cases.h"

static void generate(case_suite *suite) {
    add_binary_cases(suite, LITERALS(9, 9));
}

OP_CHECK(add, .generate = generate, .benchmarks = BENCHMARKS({"f32", "T[16777216] T[16777216]"}),
         .tuning_call = "T[262144] T[262144]");
