#include "layer_cases.h"

static bool judge(const case_result *result) {
    return judge_ending(result, (product_ending){.bias_input = LINEAR_INTEGER_BIAS});
}

OP_CHECK(linear_integer, .summed_inputs = 2, .work = layer_work, .generate = add_layer_cases, .judge = judge,
         .benchmarks = BENCHMARKS({"u8", "T[128,384] const:i8[384,1536] f32[] f32[1536] T[] - f32[1536]"}),
         .tuning_call = "T[256,256] const:i8[256,256] f32[] f32[256] T[]");
