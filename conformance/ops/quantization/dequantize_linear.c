#include "scale_cases.h"

static void generate(case_suite *suite) {
    add_scale_cases(suite, LITERALS(-196, -192, -188, 42));
}

OP_CHECK(dequantize_linear, .generate = generate, .fill = fill_ties,
         .benchmarks = BENCHMARKS({"u8", "T[16777216] f32[1]"}), .tuning_call = "T[262144] f32[1]");
