#include "norm_cases.h"

static void generate(case_suite *suite) {
    test_case known = {.inputs = {literal_vector(suite->dtype, LITERALS(300, -400, 1200, 0)),
                                  literal_vector(suite->dtype, LITERALS(1))}};
    add_known(suite, known, LITERALS(6 / 13.0, -8 / 13.0, 24 / 13.0, 0),
              fmax(1e-6, epsilon_of(suite->dtype)));
    add_norm_cases(suite);
}

OP_CHECK(rms_normalization, .generate = generate, .judge = judge_norm, .work = norm_work,
         .benchmarks = BENCHMARKS({"f32", "T[128,1536] T[1536]"}, {"f32", "T[8192,2048] T[2048]"}),
         .tuning_call = "T[512,512] T[512]");
