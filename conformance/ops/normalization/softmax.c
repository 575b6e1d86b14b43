/* The cases and the tolerance of softmax and log_softmax. They catch a maximum that is not subtracted or is
 * taken over part of a line, and a masked line that is mishandled. */
#include "conformance/data/assorted.h"
#include "conformance/data/patterns.h"
#include "conformance/suite/sums.h"
#include "conformance/suite/tensor_combinations.h"

static test_case make(case_suite *suite, shape dims) {
    input_spec x = sum_terms(suite, suite->dtype, dims);
    x.high = PICK(suite, double, 2, 2, 10, 70);
    x.low = -x.high;
    return along_random_axis(suite, x);
}

static void add_known_row(case_suite *suite, literals row, literals probabilities) {
    test_case test = {.inputs = {literal_vector(suite->dtype, row)}};
    for (int32_t i = 0; is_op(suite, "log_softmax") && i < probabilities.count; i++)
        probabilities.values[i] = log(probabilities.values[i]);
    add_known(suite, test, probabilities, 4 * epsilon_of(suite->dtype));
}

/* Rows that are wholly or partly masked, and rows whose exp overflows or vanishes unless the maximum is
 * subtracted. */
static void add_known_rows(case_suite *suite) {
    bool is_f16 = suite->dtype == TN_F16;
    add_known_row(suite, LITERALS(-INFINITY, -INFINITY, -INFINITY), LITERALS(NAN, NAN, NAN));
    add_known_row(suite, LITERALS(0, -INFINITY, 0), LITERALS(0.5, 0, 0.5));
    add_known_row(suite, is_f16 ? LITERALS(6e4, 6e4) : LITERALS(1e8, 1e8), LITERALS(0.5, 0.5));
    add_known_row(suite, is_f16 ? LITERALS(-6e4, -6e4) : LITERALS(-1e20, -1e20), LITERALS(0.5, 0.5));
}

/* Line i has at index i an element that overflows exp, unless the maximum has seen it. */
static void add_needles_at_every_place(case_suite *suite) {
    const int64_t lengths[] = {5, 16, 37, 64, 131, 288};
    for (size_t i = 0; i < 2 * COUNT_OF(lengths); i++) {
        int32_t axis = (int32_t)(i % 2);
        input_spec x = uniform_input(suite->dtype, SHAPE(lengths[i / 2], lengths[i / 2]), -2, 2);
        test_case test = {.inputs = {needle_input(x, axis, OVERFLOWS_EXP, EVERY_PLACE)}};
        set_attr(&test, "axis", tn_i64(axis));
        add_case(suite, LABEL("needles"), test);
    }
}

static test_case make_combination(case_suite *suite, const int *level) {
    test_case test = case_along_axes(suite, level);
    set_attr(&test, "axis", tn_i64(chosen_axis(level)));
    assort_if_chosen(&test, level, 1U << chosen_axis(level));
    return test;
}

static void combine(case_suite *suite) {
    combination_space space = space_along_axes();
    space.make = make_combination;
    add_combinations(suite, &space);
}

static void add_softmax_cases(case_suite *suite) {
    add_known_rows(suite);
    add_needles_at_every_place(suite);

    /* Values that are far from 0, far apart, or nearly equal, along each axis. */
    const double ranges[][2] = {{990, 1000}, {-1000, -990}, {-1000, 1000}, {0, 1e-3}};
    const shape shapes[] = {SHAPE(9, 5), SHAPE(37, 70), SHAPE(3, 4100)};
    for (size_t i = 0; i < 2 * COUNT_OF(shapes); i++) {
        test_case test = {0};
        set_attr(&test, "axis", tn_i64((int64_t)i % 2));
        for (size_t range = 0; range < COUNT_OF(ranges); range++) {
            test.inputs[0] = uniform_input(suite->dtype, shapes[i / 2], ranges[range][0], ranges[range][1]);
            add_case(suite, LABEL("ranges"), test);
        }

        /* Mostly masked, so that an online softmax starts with a running maximum of minus infinity. */
        test.inputs[0] = literal_input(suite->dtype, shapes[i / 2], (literals){.count = 31});
        for (int place = 0; place < 29; place++)
            test.inputs[0].literals.values[place] = -INFINITY;
        add_case(suite, LABEL("special-values"), test);
    }

    add_elementwise(suite, make);
}

/* The bound is (terms + 16 + 2 d) u, where d is an element's distance from the line's maximum. It is relative
 * for softmax, and absolute for log_softmax. A declared function_error adds to it, for each exp and for the
 * log of the sum. */
static void bound_line(const case_result *result, tensor_line row, bool is_logarithm, double *bounds) {
    const tn_tensor *x = result->inputs[0], *y = result->expected[0];
    double unit = unit_error_of(y->dtype), largest = -INFINITY, terms = 0;
    int64_t end = row.first + row.length * row.stride;
    for (int64_t i = row.first; i < end; i += row.stride)
        largest = fmax(largest, get_part(x, i));

    /* A term below the sum's last place can cost the sum no more than its own value, so it counts only in
     * part. */
    double min_counted = log(unit);
    for (int64_t i = row.first; i < end; i += row.stride) {
        double below = get_part(x, i) - largest - min_counted;
        terms += below >= 0 ? 1 : exp(below);
    }

    double declared = result->declared.function_error;
    double function_error = expm1(softmax_function_steps((double)row.length) * declared / (1 - declared));
    if (is_logarithm)
        function_error += declared * log(terms);

    for (int64_t i = row.first; i < end; i += row.stride) {
        double value = get_part(y, i), distance = largest - get_part(x, i);
        if (!isfinite(value) || isinf(get_part(x, i)))
            continue;
        double error = (terms + 16 + 2 * fmin(distance, max_finite_of(y->dtype))) * unit + function_error;
        bounds[i] = after_rounding(result, is_logarithm ? error : error * value + min_normal_of(y->dtype),
                                   value, y->dtype);
    }
}

static bool compare_softmax(const case_result *result) {
    const tn_tensor *x = result->inputs[0];
    if (is_identical(result, 0))
        return true;

    int32_t axis = axis_of(result->test, x->rank, -1);
    bool is_logarithm = strcmp(result->schema->name, "log_softmax") == 0;
    double *bounds = allocate((size_t)part_count(x) * sizeof *bounds);
    for (int64_t number = 0; number < part_count(x) / x->shape[axis]; number++)
        bound_line(result, line_of(x, axis, number), is_logarithm, bounds);

    bool passed = compare_within(result, 0, bounds);
    release(bounds);
    return passed;
}

static double softmax_work(const test_case *test, const call_outline *outline) {
    (void)test;
    return 5 * outline->output_elements;
}

#define SOFTMAX_CHECK                                                                                        \
    .selects = true, .needle = OVERFLOWS_EXP, .generate = add_softmax_cases, .combine = combine,             \
    .compare = compare_softmax, .work = softmax_work,                                                        \
    .benchmarks = BENCHMARKS({"f32", "T[128,1536]"}, {"f32", "T[8192,2048]"}), .tuning_call = "T[512,512]"

OP_CHECK(softmax, SOFTMAX_CHECK);

OP_CHECK(log_softmax, SOFTMAX_CHECK);
