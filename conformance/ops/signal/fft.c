#include "fourier_cases.h"

static void generate(case_suite *suite) {
    if (tn_dtype_is_complex(suite->dtype))
        add_known_transform(suite, LITERALS(1, 0, 0, 2, 3, 0), 4, LITERALS(4, 2, 0, 0, 4, -2, -4, 0));
    else
        add_known_transform(suite, LITERALS(1, 2, 3, 4), 4, LITERALS(10, 0, -2, 2, -2, 0, -2, -2));
    add_fourier_cases(suite);
}

OP_CHECK(fft, .generate = generate, .judge = judge_fourier, .work = fourier_work, .needs_plain_values = true,
         .benchmarks = BENCHMARKS({"c64", "T[3000,512]"}, {"c64", "T[1048576]"}),
         .tuning_call = "T[256,512]");
