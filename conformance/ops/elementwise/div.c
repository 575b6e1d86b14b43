#include "binary_cases.h"

static void generate(case_suite *suite) {
    add_binary_cases(suite, tn_dtype_is_integer(suite->dtype) ? LITERALS(3, 0) : LITERALS(3.5, INFINITY));
}

OP_CHECK(div, .generate = generate, .benchmarks = BENCHMARKS({"f32", "T[16777216] T[16777216]"}),
         .tuning_call = "T[262144] T[262144]");
