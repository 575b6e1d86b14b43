#include "conformance/suite/sums.h"
#include "reduction_cases.h"

static void generate(case_suite *suite) {
    add_reduction_cases(suite, LITERALS(5, 5));
}

static bool judge(const case_result *result) {
    return judge_sum(result, (double)tn_tensor_count(result->inputs[0]) /
                                 (double)tn_tensor_count(result->expected[0]));
}

OP_CHECK(reduce_sum, .summed_inputs = 1, .generate = generate, .judge = judge,
         .benchmarks = BENCHMARKS({"f32", "T[4096,4096] axes=0"}), .tuning_call = "T[512,512] axes=1");
