#include "index_cases.h"

static void fit(test_case *test) {
    shape data = test->inputs[0].shape;
    set_index_range(test, data.lengths[axis_of(test, data.rank, 0)]);
}

static test_case gathering(case_suite *suite, shape data, shape indices, int64_t axis) {
    test_case test = {.inputs = {special_input(suite->dtype, data, 100),
                                 {.dtype = one_in(suite, 3) ? TN_I32 : TN_I64, .shape = indices}}};
    set_attr(&test, "axis", tn_i64(axis));
    fit(&test);
    return test;
}

static void add_known_gather(case_suite *suite) {
    if (suite->dtype == TN_BOOL || tn_dtype_is_complex(suite->dtype))
        return;
    test_case known = {.inputs = {literal_vector(suite->dtype, LITERALS(10, 20, 30, 40, 50)),
                                  literal_vector(TN_I64, LITERALS(-1, -5, 4))}};
    add_known(suite, known, LITERALS(50, 10, 50), 0);
}

static void generate(case_suite *suite) {
    add_known_gather(suite);
    add_layouts(suite, gathering(suite, SHAPE(9, 35), SHAPE(6), 0));
    add_layouts(suite, gathering(suite, SHAPE(5, 19), SHAPE(21), -1));
    add_model(suite, gathering(suite, SHAPE(7), SHAPE(5), 0));
    add_model(suite, gathering(suite, SHAPE(3, 7, 4), SHAPE(2, 5), 1));
    add_bad_indices(suite, gathering(suite, SHAPE(5), SHAPE(1), 0), 5);
    add_bad_indices(suite, gathering(suite, SHAPE(3, 9, 1100), SHAPE(2, 15), 1), 9);
    for (int64_t length = 1; length <= longest_tail(suite); length += by_tier(suite, 1 + length / 32, 1)) {
        add_case(suite, "lengths", gathering(suite, SHAPE(4, length), SHAPE(3), 0));
        add_case(suite, "lengths", gathering(suite, SHAPE(2, 11), SHAPE(length), 1));
    }
    add_case(suite, "rank-0", gathering(suite, SHAPE(7), SCALAR, 0));
    add_case(suite, "rank-0", gathering(suite, SHAPE(3, 7, 20), SCALAR, 1));
    add_case(suite, "empty", gathering(suite, SHAPE(3, 4), SHAPE(0), 1));
    test_case nothing_to_take = gathering(suite, SHAPE(3, 0), SHAPE(1), 1);
    nothing_to_take.inputs[1] = literal_vector(TN_I64, LITERALS(0));
    add_case(suite, "bad-indices", nothing_to_take);
    add_case(suite, "rank-16", gathering(suite, deep_shape(8), deep_shape(9), 3));
    add_far(suite, gathering(suite, SHAPE(3, 21), SHAPE(2, 5), 0));
    add_stateful(suite, gathering(suite, SHAPE(40, 70), SHAPE(50), 0));
    for (int i = 0; i < by_tier(suite, 20, 300); i++) {
        shape data = random_shape(suite, 1, 4, 30);
        shape indices = random_shape(suite, 0, 2, 12);
        add_case(
            suite, "random",
            with_random_layouts(suite, gathering(suite, data, indices,
                                                 random_whole(&suite->random, -data.rank, data.rank - 1))));
    }
}

OP_CHECK(gather, .generate = generate, .fit = fit,
         .benchmarks = BENCHMARKS({"f32", "T[30522,384] i64[8,512]"}),
         .tuning_call = "T[4096,128] i64[2048]");
