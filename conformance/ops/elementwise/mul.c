#include "binary_cases.h"

static void generate(case_suite *suite) {
    add_binary_cases(suite, tn_dtype_is_complex(suite->dtype) ? LITERALS(14, 18) : LITERALS(14, 0));
}

OP_CHECK(mul, .generate = generate, .benchmarks = BENCHMARKS({"f32", "T[4096,4096] T[4096,1]"}),
         .tuning_call = "T[262144] T[262144]");
