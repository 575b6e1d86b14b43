/* The cases of arg_max. They catch a vector or parallel reduction that picks the wrong one of several equal
 * maxima, or that overlooks a NaN. */
#include "conformance/suite/tensor_combinations.h"

static test_case make(case_suite *suite, shape dims) {
    test_case test = along_random_axis(suite, special_input(suite->dtype, dims, 100));
    if (!one_in(suite, 3))
        test.inputs[0].filling = UNIFORM;
    if (shape_count(dims) == 0)
        set_attr(&test, "axis", tn_i64(0));

    set_attr(&test, "keepdims", tn_bool(one_in(suite, 2)));
    set_attr(&test, "select_last_index", tn_bool(one_in(suite, 2)));
    return test;
}

/* The two zeros are equal, and so are all NaNs. */
static void add_ties(case_suite *suite) {
    const literals tied[] = {LITERALS(-1, -0.0, -2, 0, -0.0, -3, -1), LITERALS(-1, 0, -2, -0.0, -1),
                             LITERALS(1, -NAN, INFINITY, NAN, 2, -NAN, 0), LITERALS(-INFINITY),
                             LITERALS(3, 9, 2, 9, 1)};
    const shape shapes[] = {SHAPE(8, 3), SHAPE(36, 67), SHAPE(300, 131), SHAPE(2, 9001)};
    for (size_t i = 0; i < COUNT_OF(tied) * COUNT_OF(shapes); i++)
        for (int way = 0; way < 4; way++) {
            test_case test = {.inputs = {literal_input(suite->dtype, shapes[i % COUNT_OF(shapes)],
                                                       tied[i / COUNT_OF(shapes)])}};
            set_attr(&test, "axis", tn_i64(way % 2));
            set_attr(&test, "select_last_index", tn_bool(way / 2));
            add_case(suite, LABEL("ties"), test);
        }
}

static void generate(case_suite *suite) {
    bool is_float = tn_dtype_is_float(suite->dtype);
    literals x = is_float ? LITERALS(3, NAN, 1, 5, NAN) : LITERALS(3, 7, 1, 5, 7);
    test_case known = {.inputs = {literal_vector(suite->dtype, x)}};
    add_known(suite, known, LITERALS(1), 0);
    set_attr(&known, "select_last_index", tn_bool(true));
    add_known(suite, known, LITERALS(4), 0);

    add_ties(suite);
    add_elementwise(suite, make);
}

enum { KEEPS_AXIS = TENSOR_FACTORS, SELECTS_LAST };

static test_case make_combination(case_suite *suite, const int *level) {
    test_case test = case_along_axes(suite, level);
    set_attr(&test, "axis", tn_i64(chosen_axis(level)));
    set_attr(&test, "keepdims", tn_bool(level[KEEPS_AXIS]));
    set_attr(&test, "select_last_index", tn_bool(level[SELECTS_LAST]));
    assort_if_chosen(&test, level, 1U << chosen_axis(level));
    return test;
}

static void combine(case_suite *suite) {
    combination_space space = space_along_axes();
    space.levels[KEEPS_AXIS] = space.levels[SELECTS_LAST] = 2;
    space.make = make_combination;
    add_combinations(suite, &space);
}

OP_CHECK(arg_max, .generate = generate, .combine = combine, .selects = true,
         .benchmarks = BENCHMARKS({"f32", "T[128,50257] axis=1"}), .tuning_call = "T[512,512] axis=1");
