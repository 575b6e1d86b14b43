#include "conformance/suite/sums.h"
#include "window_cases.h"

/* In some, every sum is exact. */
static test_case make(case_suite *suite, shape x, shape kernel) {
    test_case test = pool_of(terms(suite, suite->dtype, x), kernel);
    if (one_in(suite, 3) || shape_count(kernel) > 1000)
        test.inputs[0] =
            (input_spec){.dtype = suite->dtype, .shape = x, .filling = STEPS, .low = 0.125, .high = 15};
    set_attr(&test, "count_include_pad", tn_bool(one_in(suite, 2)));
    return test;
}

static bool judge(const case_result *result) {
    return judge_mean(result, pool_taps(result->test));
}

static void generate(case_suite *suite) {
    /* The last window has one element of x, one pad, and one place past the pads. */
    test_case known = pool_of(literal_input(suite->dtype, SHAPE(1, 1, 4), LITERALS(6, 12, 18, 24)), SHAPE(3));
    set_list(&known, "strides", SHAPE(2));
    set_list(&known, "pads", SHAPE(1, 1));
    set_attr(&known, "ceil_mode", tn_bool(true));
    add_known(suite, known, LITERALS(9, 18, 24), 2 * epsilon_of(suite->dtype));
    set_attr(&known, "count_include_pad", tn_bool(true));
    add_known(suite, known, LITERALS(6, 18, 12), 2 * epsilon_of(suite->dtype));
    add_pool_cases(suite, make);
}

OP_CHECK(average_pool, .generate = generate, .judge = judge, .work = pool_work,
         .benchmarks = BENCHMARKS({"f32", "T[8,64,56,56] kernel_shape=2,2 strides=2,2"}),
         .tuning_call = "T[1,64,56,56] kernel_shape=3,3 strides=2,2");
