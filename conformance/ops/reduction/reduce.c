/* The cases of reduce_sum, reduce_mean, reduce_max and cumsum. They catch a wrong set of axes, a wrong
 * identity for an empty or negative reduction, and a narrow accumulator. derive/long_reductions.c adds the
 * long axes. */
#include "conformance/suite/sums.h"
#include "conformance/suite/tensor_combinations.h"

/* Reduces the axes that have a bit in `mask`. cumsum takes one of them. */
static test_case reduction(case_suite *suite, shape dims, uint64_t mask) {
    test_case test = {.inputs = {sum_terms(suite, suite->dtype, dims)}};
    int64_t axes[TN_MAX_RANK];
    uint32_t count = 0;
    for (int32_t axis = 0; axis < dims.rank; axis++)
        if (mask >> axis & 1)
            axes[count++] = one_in(suite, 2) ? axis : axis - dims.rank;

    if (is_op(suite, "cumsum")) {
        test.inputs[0].shape = dims.rank ? dims : SHAPE(1);
        set_attr(&test, "axis", tn_i64(count ? axes[random_integer(&suite->random, 0, count - 1)] : -1));
        set_attr(&test, "exclusive", tn_bool(one_in(suite, 2)));
        set_attr(&test, "reverse", tn_bool(one_in(suite, 2)));
        return test;
    }

    set_attr(&test, "axes", tn_list(axes, count));
    set_attr(&test, "keepdims", tn_bool(one_in(suite, 2)));
    set_attr(&test, "noop_with_empty_axes", tn_bool(dims.rank > 1 && one_in(suite, 2)));
    return test;
}

static test_case make_reduction(case_suite *suite, shape dims) {
    return reduction(suite, dims, random_bits(&suite->random));
}

/* Along the rows, the columns and both, in matrices that are empty, wide and tall. */
static void add_matrix_axes(case_suite *suite) {
    enum { SHAPES_WITH_ONE_SIGN = 5 };
    const shape shapes[] = {SHAPE(3, 0),   SHAPE(0, 70),    SHAPE(3, 1100), SHAPE(1100, 3),
                            SHAPE(70, 67), SHAPE(2, 40001), SHAPE(9001, 17)};
    for (size_t i = 0; i < 3 * COUNT_OF(shapes); i++) {
        test_case test = reduction(suite, shapes[i / 3], i % 3 + 1);
        add_case(suite, LABEL("axes"), test);

        /* Terms of one sign. A narrow accumulator stalls on them, and a maximum that starts from 0 misses
         * them. */
        if (is_op(suite, "reduce_max"))
            test.inputs[0] = uniform_input(suite->dtype, shapes[i / 3], -9, -1);
        else
            test.inputs[0] = uniform_input(suite->dtype, shapes[i / 3], 0.5, 1.5);
        if (i / 3 < SHAPES_WITH_ONE_SIGN)
            add_case(suite, LABEL("one-sign"), test);
    }
}

/* Signed zeros, NaN, infinities that cancel, and subnormals. */
static void add_special_values(case_suite *suite) {
    const literals specials[] = {LITERALS(-0.0, -0.0, 0, -0.0, -0.0), LITERALS(-0.0),
                                 LITERALS(1, 2, NAN, 3, 4), LITERALS(-INFINITY),
                                 LITERALS(INFINITY, 1, -INFINITY)};
    for (size_t i = 0; tn_dtype_is_float(suite->dtype) && i < 4 * COUNT_OF(specials); i++) {
        test_case test = reduction(suite, i % 4 < 2 ? SHAPE(7, 3) : SHAPE(4, 67), 1 + i % 2);
        test.inputs[0] = literal_input(suite->dtype, test.inputs[0].shape, specials[i / 4]);
        add_case(suite, LABEL("special-values"), test);

        test.inputs[0] =
            uniform_input(suite->dtype, test.inputs[0].shape, 0, 50 * min_subnormal_of(suite->dtype));
        add_case(suite, LABEL("special-values"), test);
    }
}

/* `known` is the result along axis 0 of the matrix (1 2; 4 3). */
static void add_reduction_cases(case_suite *suite, literals known) {
    test_case square = {.inputs = {literal_input(suite->dtype, SHAPE(2, 2), LITERALS(1, 2, 4, 3)),
                                   literal_vector(TN_I64, LITERALS(0))}};
    add_known(suite, square, known, 0);

    add_matrix_axes(suite);
    add_special_values(suite);
    add_elementwise(suite, make_reduction);
}

/* The reduced axes are the chosen one, those from it on, or all but it. cumsum's are always the first, and
 * its two switches take the place of the others. */
enum { AXIS_ALONE, AXIS_ALONE_AGAIN, FROM_AXIS_ON, ALL_BUT_AXIS, AXIS_SETS };
enum { AXIS_SET = TENSOR_FACTORS, SWITCH };

static test_case make_combination(case_suite *suite, const int *level) {
    test_case along = case_along_axes(suite, level);
    shape dims = along.inputs[0].shape;
    uint32_t mask = 1U << chosen_axis(level);
    bool is_running = is_op(suite, "cumsum");
    if (level[AXIS_SET] == FROM_AXIS_ON && !is_running)
        mask = last_axes(dims, dims.rank - chosen_axis(level));
    if (level[AXIS_SET] == ALL_BUT_AXIS && !is_running)
        mask ^= last_axes(dims, dims.rank);

    memcpy(along.attrs, reduction(suite, dims, mask).attrs, sizeof along.attrs);
    set_attr(&along, is_running ? "reverse" : "keepdims", tn_bool(level[SWITCH]));
    if (is_running)
        set_attr(&along, "exclusive", tn_bool(level[AXIS_SET] % 2));
    assort_if_chosen(&along, level, mask);
    return along;
}

static void combine(case_suite *suite) {
    combination_space space = space_along_axes();
    space.levels[AXIS_SET] = AXIS_SETS;
    space.levels[SWITCH] = 2;
    space.cases *= 2;
    space.make = make_combination;
    add_combinations(suite, &space);
}

static void generate_reduce_sum(case_suite *suite) {
    add_reduction_cases(suite, LITERALS(5, 5));
}

static bool compare_reduce_sum(const case_result *result) {
    return compare_sum(result, (double)tn_tensor_count(result->inputs[0]) /
                                   (double)tn_tensor_count(result->expected[0]));
}

OP_CHECK(reduce_sum, .summed_inputs = 1, .generate = generate_reduce_sum, .combine = combine,
         .compare = compare_reduce_sum, .benchmarks = BENCHMARKS({"f32", "T[4096,4096] axes=0"}),
         .tuning_call = "T[512,512] axes=1");

static bool compare_reduce_mean(const case_result *result) {
    return compare_mean(result, (double)tn_tensor_count(result->inputs[0]) /
                                    (double)tn_tensor_count(result->expected[0]));
}

/* Integer sums that overflow the dtype, although their means do not. */
static void add_overflowing_sums(case_suite *suite) {
    double large = suite->dtype == TN_I32 ? 0x1.8p30 : 0x1.8p62;
    const shape shapes[] = {SHAPE(2, 3), SHAPE(3000, 5), SHAPE(5, 3000), SHAPE(2, 100003)};
    for (size_t i = 0; i < 4 * COUNT_OF(shapes); i++) {
        double centre = i % 2 ? large : -large;
        test_case test = {
            .inputs = {uniform_input(suite->dtype, shapes[i / 4], centre - large / 4, centre + large / 4)}};
        set_attr(&test, "axes", tn_list((int64_t[]){(int64_t)(i / 2 % 2)}, 1));
        add_case(suite, LABEL("one-sign"), test);
    }
}

static void generate_reduce_mean(case_suite *suite) {
    if (tn_dtype_is_integer(suite->dtype))
        add_overflowing_sums(suite);
    add_reduction_cases(suite, tn_dtype_is_float(suite->dtype) ? LITERALS(2.5, 2.5) : LITERALS(2, 2));
}

OP_CHECK(reduce_mean, .generate = generate_reduce_mean, .combine = combine, .summed_inputs = 1,
         .compare = compare_reduce_mean, .benchmarks = BENCHMARKS({"f32", "T[4096,4096] axes=1"}),
         .tuning_call = "T[512,512] axes=1");

static void generate_reduce_max(case_suite *suite) {
    add_reduction_cases(suite, suite->dtype == TN_BOOL ? LITERALS(1, 1) : LITERALS(4, 3));
}

OP_CHECK(reduce_max, .selects = true, .generate = generate_reduce_max, .combine = combine,
         .benchmarks = BENCHMARKS({"f32", "T[4096,4096] axes=1"}), .tuning_call = "T[512,512] axes=1");

static void generate_cumsum(case_suite *suite) {
    add_reduction_cases(suite, LITERALS(1, 2, 5, 5));
}

static bool compare_cumsum(const case_result *result) {
    const tn_tensor *x = result->inputs[0], *axis_input = result->inputs[1];
    int64_t axis = axis_input ? (int64_t)get_part(axis_input, 0) : get_attr(result->test, "axis").i;
    if (axis < 0)
        axis += x->rank;
    return compare_sum(result, (double)x->shape[axis]);
}

OP_CHECK(cumsum, .summed_inputs = 1, .generate = generate_cumsum, .combine = combine,
         .compare = compare_cumsum, .benchmarks = BENCHMARKS({"f32", "T[4096,4096] axis=1"}),
         .tuning_call = "T[512,512] axis=1");
