#include "cases/reduction_cases.h"
#include "check/sums.h"

static bool judge(const case_result *result) {
    return judge_mean(result, (double)tn_tensor_count(result->inputs[0]) /
                                  (double)tn_tensor_count(result->expected[0]));
}

static void generate(case_suite *suite) {
    add_reduction_cases(suite, tn_dtype_is_float(suite->dtype) ? LITERALS(2.5, 2.5) : LITERALS(2, 2));
}

OP_CHECK(reduce_mean, .generate = generate, .summed_inputs = 1, .judge = judge,
         .benchmarks = BENCHMARKS({"f32", "T[4096,4096] axes=1"}), .tuning_call = "T[512,512] axes=1");
