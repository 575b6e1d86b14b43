#include "binary_cases.h"

static void generate(case_suite *suite) {
    add_binary_cases(suite, LITERALS(5, 9));
}

OP_CHECK(sub, .generate = generate, .benchmarks = BENCHMARKS({"f32", "T[4096,4096] T[4096]"}),
         .tuning_call = "T[262144] T[262144]");
