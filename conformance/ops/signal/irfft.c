#include "fourier_cases.h"

static void generate(case_suite *suite) {
    /* The imaginary part of the first element never counts, nor that of the last at an even length. */
    add_known_transform(suite, LITERALS(4, 7, 0, 0, 8, 3), 4, LITERALS(3, -1, 3, -1));
    add_known_transform(suite, LITERALS(4, NAN, 0, 0, 8, INFINITY), 4, LITERALS(3, -1, 3, -1));
    add_known_transform(suite, LITERALS(3, 0, 0, 3), 3, LITERALS(1, 1 - sqrt(3), 1 + sqrt(3)));
    add_known_transform(suite, LITERALS(4, 7, 0, 0, 8, 3), 1, LITERALS(4));
    add_fourier_cases(suite);
}

OP_CHECK(irfft, .generate = generate, .judge = judge_fourier, .work = fourier_work,
         .needs_plain_values = true, .benchmarks = BENCHMARKS({"c64", "T[3000,257]"}),
         .tuning_call = "T[256,257]");
