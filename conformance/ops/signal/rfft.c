#include "fourier_cases.h"

static void generate(case_suite *suite) {
    add_known_transform(suite, LITERALS(1, 2, 3, 4), 4, LITERALS(10, 0, -2, 2, -2, 0));
    add_fourier_cases(suite);
}

OP_CHECK(rfft, .generate = generate, .judge = judge_fourier, .work = fourier_work, .needs_plain_values = true,
         .benchmarks = BENCHMARKS({"f32", "T[3000,400]"}, {"f32", "T[3000,2048]"}),
         .tuning_call = "T[256,512]");
