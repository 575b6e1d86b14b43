#include "scale_cases.h"

static void generate(case_suite *suite) {
    add_scale_cases(suite, LITERALS(99, 101, 101, 127));
}

OP_CHECK(quantize_linear, .generate = generate, .fill = fill_ties,
         .benchmarks = BENCHMARKS({"f32", "T[16777216] f32[1]"}), .tuning_call = "T[262144] f32[1]");
