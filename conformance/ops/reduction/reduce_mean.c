#include "conformance/suite/sums.h"
#include "reduction_cases.h"

static bool judge(const case_result *result) {
    return judge_mean(result, (double)tn_tensor_count(result->inputs[0]) /
                                  (double)tn_tensor_count(result->expected[0]));
}

/* The sums leave the dtype, and the means do not. */
static void add_overflowing_sums(case_suite *suite) {
    double large = suite->dtype == TN_I32 ? 0x1.8p30 : 0x1.8p62;
    const shape shapes[] = {SHAPE(2, 3), SHAPE(3000, 5), SHAPE(5, 3000), SHAPE(2, 100003)};
    for (size_t i = 0; i < 4 * COUNT_OF(shapes); i++) {
        double centre = i % 2 ? large : -large;
        test_case test = {
            .inputs = {uniform_input(suite->dtype, shapes[i / 4], centre - large / 4, centre + large / 4)}};
        set_attr(&test, "axes", tn_list((int64_t[]){(int64_t)(i / 2 % 2)}, 1));
        add_case(suite, "one-sign", test);
    }
}

static void generate(case_suite *suite) {
    if (tn_dtype_is_integer(suite->dtype))
        add_overflowing_sums(suite);
    add_reduction_cases(suite, tn_dtype_is_float(suite->dtype) ? LITERALS(2.5, 2.5) : LITERALS(2, 2));
}

OP_CHECK(reduce_mean, .generate = generate, .summed_inputs = 1, .judge = judge,
         .benchmarks = BENCHMARKS({"f32", "T[4096,4096] axes=1"}), .tuning_call = "T[512,512] axes=1");
