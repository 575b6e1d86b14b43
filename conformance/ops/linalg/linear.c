#include "layer_cases.h"

static bool judge(const case_result *result) {
    double terms = fmax(1, (double)result->inputs[1]->shape[0]);
    return judge_ending(result, (product_ending){.terms = terms, .bias_input = LINEAR_BIAS});
}

OP_CHECK(linear, .summed_inputs = 2, .work = layer_work, .generate = add_layer_cases, .judge = judge,
         .benchmarks = BENCHMARKS({"f32", "T[128,384] const:T[384,1536] T[1536] activation=gelu"}),
         .tuning_call = "T[256,256] const:T[256,256] T[256]");
