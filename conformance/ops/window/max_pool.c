#include "conformance/suite/sums.h"
#include "window_cases.h"

/* In some, all values are negative, so that a pad of zeros would win. */
static test_case make(case_suite *suite, shape x, shape kernel) {
    input_spec values = terms(suite, suite->dtype, x);
    if (suite->dtype != TN_U8 && one_in(suite, 3))
        values.high = -1;
    return pool_of(values, kernel);
}

static void generate(case_suite *suite) {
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
    add_pool_cases(suite, make);
}

OP_CHECK(max_pool, .generate = generate, .work = pool_work,
         .benchmarks = BENCHMARKS({"f32", "T[1,64,112,112]:[802816,1,7168,64] kernel_shape=3,3 strides=2,2 "
                                          "pads=1,1,1,1 -o T[1,64,56,56]:[200704,1,3584,64]"}),
         .tuning_call = "T[1,64,56,56] kernel_shape=3,3 strides=2,2");
