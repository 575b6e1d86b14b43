/* The cases of max_pool and average_pool. They catch pads that count as zeros or are left out of the divisor
 * wrongly, a wrong last window under ceil_mode, and a lost NaN. */
#include "conformance/data/patterns.h"
#include "conformance/suite/sums.h"
#include "window.h"

/* A pool on x, with no other attribute. */
static test_case pool_of(input_spec x, shape kernel) {
    test_case test = {.inputs = {x}};
    set_list(&test, "kernel_shape", kernel);
    return test;
}

/* Each window is a whole line, in which a single element decides the result. */
static void add_needles(case_suite *suite, test_case test) {
    input_spec *x = &test.inputs[0];
    *x = uniform_input(x->dtype, x->shape, 0, 0);
    x->filling = NEEDLE;
    x->line_axis = 2;
    x->literals = LITERALS(100);

    add_case(suite, LABEL("needles"), test);
    add_case(suite, LABEL("needles"), with_channels_last(test));
}

/* Adds the cases of add_window_cases, the pools of real models, and needles. */
static void add_pool_cases(case_suite *suite, window_maker make) {
    add_window_cases(suite, make);

    const struct {
        shape x, kernel;
        int64_t stride;
    } real[] = {{SHAPE(1, 16, 56, 56), SHAPE(3, 3), 2}, {SHAPE(2, 32, 28, 28), SHAPE(2, 2), 2},
                {SHAPE(2, 512, 7, 7), SHAPE(7, 7), 7},  {SHAPE(1, 16, 20, 20), SHAPE(5, 5), 1},
                {SHAPE(1, 40, 1500), SHAPE(2), 2},      {SHAPE(1, 3, 130, 130), SHAPE(130, 130), 130}};
    for (size_t i = 0; i < 2 * COUNT_OF(real); i++) {
        test_case test =
            with_same_padding(make(suite, real[i / 2].x, real[i / 2].kernel), real[i / 2].stride);
        add_case(suite, LABEL("real-shapes"), i % 2 ? with_channels_last(test) : test);
    }

    add_needles(suite, make(suite, SHAPE(1, NEEDLE_PLACES, 4200), SHAPE(4200)));
}

static double pool_taps(const test_case *test) {
    tn_value kernel = get_attr(test, "kernel_shape");
    if (kernel.type != TN_VALUE_LIST)
        return (double)kernel.i;
    return (double)kernel.list[0] * (kernel.count > 1 ? (double)kernel.list[1] : 1);
}

static double pool_work(const test_case *test, const call_outline *outline) {
    return outline->input_elements + outline->output_elements * (2 + pool_taps(test) / 2);
}

/* In some cases all values are negative, so that padding with zeros would win. */
static test_case make_max_pool(case_suite *suite, shape x, shape kernel) {
    input_spec values = sum_terms(suite, suite->dtype, x);
    if (suite->dtype != TN_U8 && one_in(suite, 3))
        values.high = -1;
    return pool_of(values, kernel);
}

static void generate_max_pool(case_suite *suite) {
    test_case known = pool_of(literal_input(suite->dtype, SHAPE(1, 1, 5), LITERALS(1, 2, 3, 4, 5)), SHAPE(2));
    set_list(&known, "strides", SHAPE(2));
    if (tn_dtype_is_float(suite->dtype)) {
        test_case with_nans = known;
        with_nans.inputs[0] = literal_input(suite->dtype, SHAPE(1, 1, 8),
                                            LITERALS(NAN, 1, 1, NAN, NAN, NAN, -INFINITY, -INFINITY));
        add_known(suite, with_nans, LITERALS(NAN, NAN, NAN, -INFINITY), 0);
    }

    set_list(&known, "pads", SHAPE(1, 1));
    set_attr(&known, "ceil_mode", tn_bool(true));
    add_known(suite, known, LITERALS(1, 3, 5), 0);

    add_pool_cases(suite, make_max_pool);
}

OP_CHECK(max_pool, .generate = generate_max_pool, .combine = add_pool_combinations, .work = pool_work,
         .benchmarks = BENCHMARKS({"f32", "T[1,64,112,112]:[802816,1,7168,64] kernel_shape=3,3 strides=2,2 "
                                          "pads=1,1,1,1 -o T[1,64,56,56]:[200704,1,3584,64]"}),
         .tuning_call = "T[1,64,56,56] kernel_shape=3,3 strides=2,2");

/* Some cases have terms whose sum is exact, and so do all those with a large window. */
static test_case make_average_pool(case_suite *suite, shape x, shape kernel) {
    test_case test = pool_of(sum_terms(suite, suite->dtype, x), kernel);
    if (one_in(suite, 3) || shape_count(kernel) > 1000)
        test.inputs[0] =
            (input_spec){.dtype = suite->dtype, .shape = x, .filling = STEPS, .low = 0.125, .high = 15};
    set_attr(&test, "count_include_pad", tn_bool(one_in(suite, 2)));
    return test;
}

static bool compare_average_pool(const case_result *result) {
    return compare_mean(result, pool_taps(result->test));
}

static void generate_average_pool(case_suite *suite) {
    /* The last window has one element of x, one pad, and one place past the pads. */
    test_case known = pool_of(literal_input(suite->dtype, SHAPE(1, 1, 4), LITERALS(6, 12, 18, 24)), SHAPE(3));
    set_list(&known, "strides", SHAPE(2));
    set_list(&known, "pads", SHAPE(1, 1));
    set_attr(&known, "ceil_mode", tn_bool(true));
    add_known(suite, known, LITERALS(9, 18, 24), 2 * epsilon_of(suite->dtype));
    set_attr(&known, "count_include_pad", tn_bool(true));
    add_known(suite, known, LITERALS(6, 18, 12), 2 * epsilon_of(suite->dtype));

    add_pool_cases(suite, make_average_pool);
}

OP_CHECK(average_pool, .generate = generate_average_pool, .combine = add_pool_combinations,
         .compare = compare_average_pool, .factor_inputs = 1, .work = pool_work,
         .benchmarks = BENCHMARKS({"f32", "T[8,64,56,56] kernel_shape=2,2 strides=2,2"}),
         .tuning_call = "T[1,64,56,56] kernel_shape=3,3 strides=2,2");
