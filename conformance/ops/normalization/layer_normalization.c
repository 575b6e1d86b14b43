#include "norm_cases.h"

static void generate(case_suite *suite) {
    double first = tn_dtype_size(suite->dtype) == 2 ? 40 : 40000;
    test_case known = {
        .inputs = {literal_vector(suite->dtype, LITERALS(first, first + 1, first + 2, first + 3)),
                   literal_vector(suite->dtype, LITERALS(1))}};
    add_known(suite, known, LITERALS(-1.341635, -0.447212, 0.447212, 1.341635),
              fmax(2e-6, epsilon_of(suite->dtype)));
    add_norm_cases(suite);
}

OP_CHECK(layer_normalization, .generate = generate, .judge = judge_norm, .judge_further = judge_norm_output,
         .work = norm_work,
         .benchmarks = BENCHMARKS({"f32", "T[128,1536] T[1536] T[1536]"},
                                  {"f32", "T[8192,2048] T[2048] T[2048]"}),
         .tuning_call = "T[512,512] T[512] T[512]");
