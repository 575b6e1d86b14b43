#include "reduction_cases.h"

static void generate(case_suite *suite) {
    add_reduction_cases(suite, suite->dtype == TN_BOOL ? LITERALS(1, 1) : LITERALS(4, 3));
}

OP_CHECK(reduce_max, .selects = true, .generate = generate,
         .benchmarks = BENCHMARKS({"f32", "T[4096,4096] axes=1"}), .tuning_call = "T[512,512] axes=1");
