#include "unary_cases.h"

static void generate(case_suite *suite) {
    double first = suite->dtype == TN_U8 ? 3 : -3;
    test_case known = {.inputs = {literal_vector(suite->dtype, LITERALS(first, 4))}};
    if (tn_dtype_is_complex(suite->dtype))
        add_known(suite, known, LITERALS(5), 2 * epsilon_of(suite->dtype));
    else
        add_known(suite, known, LITERALS(3, 4), 0);
    add_unary_cases(suite, signed_case);
}

static bool judge(const case_result *result) {
    if (tn_dtype_is_complex(result->test->dtype))
        return judge_function(result);
    return judge_exact(result, 0, false);
}

OP_CHECK(abs, .generate = generate, .judge = judge, .benchmarks = BENCHMARKS({"f32", "T[16777216]"}),
         .tuning_call = "T[262144]");
