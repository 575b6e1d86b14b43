/* The cases of top_k. They catch equal values in the wrong order, a NaN or a zero's sign that is ordered
 * wrongly, and indices that do not belong to their values. */
#include "conformance/suite/tensor_combinations.h"

/* k stays within the axis. */
static void fit(test_case *test) {
    const shape x = test->inputs[0].shape;
    const int64_t length = x.lengths[axis_of(test, x.rank, -1)];
    if (number_of(test, "k", 0) > (double)length)
        set_attr(test, "k", tn_i64(length));
}

static test_case with_options(test_case test, int64_t k, bool takes_largest) {
    set_attr(&test, "k", tn_i64(k));
    set_attr(&test, "largest", tn_bool(takes_largest));
    test.extra_outputs = 1;
    fit(&test);
    return test;
}

/* A narrow range gives many ties. */
static test_case make(case_suite *suite, shape dims) {
    test_case test = along_random_axis(suite, special_input(suite->dtype, dims, one_in(suite, 3) ? 3 : 100));
    const int64_t k = PICK(suite, int64_t, 1, 2, 5, 40, 300, 5000);
    return with_options(test, k, !one_in(suite, 3));
}

/* Lines as long as a vocabulary, which cost too much to be derived. Catches an index of 16 bits. */
static void add_long_lines(case_suite *suite) {
    test_case test = {.inputs = {uniform_input(suite->dtype, SHAPE(2, 80001), 0, 100)}};
    add_case(suite, LABEL("past-16-bits"), with_options(test, 50, true));
    test.inputs[0].shape = SHAPE(80001, 2);
    set_attr(&test, "axis", tn_i64(0));
    add_case(suite, LABEL("past-16-bits"), with_options(test, 3000, false));
}

static void generate(case_suite *suite) {
    test_case known = {.inputs = {literal_vector(suite->dtype, LITERALS(5, 0, 5, 1, 5))}};
    add_known(suite, with_options(known, 4, true), LITERALS(5, 5, 5, 1), 0);
    add_known(suite, with_options(known, 3, false), LITERALS(0, 1, 5), 0);
    add_case(suite, LABEL("empty"), with_options(known, 0, true));

    test_case by_input = with_options(known, 1, true);
    by_input.inputs[1] = literal_vector(TN_I64, LITERALS(5));
    add_known(suite, by_input, LITERALS(5, 5, 5, 1, 0), 0);

    if (tn_dtype_is_float(suite->dtype)) {
        known.inputs[0] = literal_vector(suite->dtype, LITERALS(-0.0, -NAN, INFINITY, 0, -0.0, NAN, -1));
        add_known(suite, with_options(known, 7, true), LITERALS(NAN, NAN, INFINITY, 0, 0, 0, -1), 0);
        add_known(suite, with_options(known, 5, false), LITERALS(-1, 0, 0, 0, INFINITY), 0);
    }
    add_long_lines(suite);
    add_elementwise(suite, make);
}

static const int64_t counts[] = {1, 5, 50, 5000};
enum { COUNT = TENSOR_FACTORS, TAKES_LARGEST };

static test_case make_combination(case_suite *suite, const int *level) {
    test_case test = case_along_axes(suite, level);
    set_attr(&test, "axis", tn_i64(chosen_axis(level)));
    assort_if_chosen(&test, level, 1U << chosen_axis(level));
    return with_options(test, counts[level[COUNT]], level[TAKES_LARGEST]);
}

static void combine(case_suite *suite) {
    combination_space space = space_along_axes();
    space.levels[COUNT] = COUNT_OF(counts);
    space.levels[TAKES_LARGEST] = 2;
    space.make = make_combination;
    add_combinations(suite, &space);
}

/* The reference sorts each line. */
static double work(const test_case *test, const call_outline *outline) {
    const shape x = test->inputs[0].shape;
    const double length = (double)x.lengths[axis_of(test, x.rank, -1)];
    return outline->input_elements * (8 + 2 * log2(length + 1));
}

OP_CHECK(top_k, .generate = generate, .combine = combine, .fit = fit, .work = work, .selects = true,
         .benchmarks = BENCHMARKS({"f32", "T[16,50257] k=50"}), .tuning_call = "T[256,1024] k=10");
