#include "conformance/suite/sums.h"
#include "reduction_cases.h"

static void generate(case_suite *suite) {
    add_reduction_cases(suite, LITERALS(1, 2, 5, 5));
}

static bool judge(const case_result *result) {
    const tn_tensor *x = result->inputs[0], *axis_input = result->inputs[1];
    int64_t axis = axis_input ? (int64_t)get_part(axis_input, 0) : get_attr(result->test, "axis").i;
    if (axis < 0)
        axis += x->rank;
    return judge_sum(result, (double)x->shape[axis]);
}

OP_CHECK(cumsum, .summed_inputs = 1, .generate = generate, .judge = judge,
         .benchmarks = BENCHMARKS({"f32", "T[4096,4096] axis=1"}), .tuning_call = "T[512,512] axis=1");
