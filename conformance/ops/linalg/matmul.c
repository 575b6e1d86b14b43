#include "conformance/suite/sums.h"
#include "product_cases.h"

static bool judge(const case_result *result) {
    const tn_tensor *a = result->inputs[0];
    return judge_sum_of_products(result, (double)a->shape[a->rank - 1]);
}

OP_CHECK(matmul, .summed_inputs = 2, .work = product_work, .generate = add_product_cases, .judge = judge,
         .benchmarks = BENCHMARKS({"f32 bf16", "T[1024,1024] T[1024,1024]"},
                                  {"f32", "T[128,768] const:T[768,3072]"}),
         .tuning_call = "T[256,256] T[256,256]");
