/* The cases and the tolerance of pow. They catch shortcuts for common exponents that get a sign, a zero or an
 * infinity wrong, and an exp(y log x) that is not accurate enough. */
#include "binary.h"

#include "conformance/compare/functions.h"

static test_case power(const case_suite *suite, shape dims, tn_dtype exponent_dtype) {
    test_case test = {
        .inputs = {special_input(suite->dtype, dims, 12), special_input(exponent_dtype, dims, 9)}};
    test.inputs[0].low = tn_dtype_is_float(exponent_dtype) ? -2 : -12;
    test.inputs[0].literals = LITERALS(-1, 2, 4, -3);
    test.inputs[1].literals = LITERALS(2, 3, 0.5, -0.5, -1, -2, -3, 31, 64, 0x1p24, 0x1p53);
    return test;
}

static test_case make(case_suite *suite, shape dims) {
    return power(suite, dims, one_in(suite, 4) ? PICK(suite, tn_dtype, TN_F32, TN_I64) : suite->dtype);
}

static void add_known_powers(case_suite *suite) {
    tn_dtype dtype = suite->dtype;
    if (!tn_dtype_is_float(dtype)) {
        test_case known = {.inputs = {literal_vector(dtype, LITERALS(3, -1, -1, 2, 0, 0, 2)),
                                      literal_vector(dtype, LITERALS(19, -3, -4, -1, -1, 0, 64))}};
        add_known(suite, known, LITERALS(1162261467, -1, 1, 0, 0, 1, 0), 0);

        /* A library's pow may land just under a whole root. */
        known.inputs[0] = literal_vector(dtype, LITERALS(9, 81, 7056, 900, 8));
        known.inputs[1] = literal_vector(TN_F32, LITERALS(0.5, 0.25, 0.5, 1.5, 0.5));
        add_known(suite, known, LITERALS(3, 3, 84, 27000, 2), 0);
        return;
    }

    test_case roots = {.inputs = {literal_vector(dtype, LITERALS(-0.0, -INFINITY, 4, -4)),
                                  literal_input(dtype, SCALAR, LITERALS(0.5))}};
    add_known(suite, roots, LITERALS(0, INFINITY, 2, NAN), 4 * epsilon_of(dtype));
    roots.inputs[1].literals = LITERALS(-0.5);
    add_known(suite, roots, LITERALS(INFINITY, 0, 0.5, NAN), 4 * epsilon_of(dtype));
}

/* Powers near the ends of the dtype's range, which magnify the error of the logarithm most. Each row has the
 * range of x, and the largest |y|. */
static void add_ranges(case_suite *suite) {
    double max_exponent = log2(suite->dtype == TN_F16 ? 65504 : max_finite_of(suite->dtype));
    const double ranges[][3] = {{0.5, 2, max_exponent},
                                {0.99, 1.01, 70 * max_exponent},
                                {1.3, 1.5, 2 * max_exponent},
                                {0, 1000, max_exponent / 9}};
    shape dims = SHAPE(by_tier(suite, 4000, 400000));
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        add_case(suite, LABEL("ranges"),
                 (test_case){.inputs = {uniform_input(suite->dtype, dims, ranges[i][0], ranges[i][1]),
                                        uniform_input(suite->dtype, dims, -ranges[i][2], ranges[i][2])}});
}

static void generate(case_suite *suite) {
    add_known_powers(suite);
    if (tn_dtype_is_float(suite->dtype))
        add_ranges(suite);

    const double common[] = {0, 1, 2, 3, 4, -1, -2, 0.5, -0.5, 1.5, 7, NAN};
    for (const tn_dtype *exponent = TN_DTYPES(TN_INTEGERS, TN_FLOATS); *exponent; exponent++) {
        add_case(suite, LABEL("special-values"), power(suite, SHAPE(3001), *exponent));
        for (size_t i = 0; i < COUNT_OF(common); i++) {
            test_case test = power(suite, SHAPE(601), *exponent);
            test.inputs[1] = literal_input(*exponent, SCALAR, LITERALS(common[i]));
            add_case(suite, LABEL("scalars"), test);
        }
    }

    add_broadcasting_cases(suite, make);
}

static bool compare_signs(const case_result *result) {
    for (int64_t i = 0, count = part_count(result->expected[0]); i < count; i++) {
        double expected = get_part(result->expected[0], i), actual = get_part(result->actual[0], i);
        if (expected == 0 && signbit(expected) != signbit(actual) && !flushes(&result->declared))
            return reject_part(result, 0, i, NULL, 0, "a zero has the wrong sign");
    }
    return true;
}

/* An integer to a fractional power is computed in floats and truncated, so it may be off by 1. A whole power
 * must be exact. */
static bool compare_truncated(const case_result *result) {
    const tn_tensor *y = result->expected[0];
    tn_tensor *bounds = widened_like(result->inputs[1], y);

    bool passed = true;
    for (int64_t i = 0, count = part_count(y); i < count && passed; i++) {
        double *bound = &doubles_of(bounds)[i];
        *bound = *bound == floor(*bound) ? 0 : 1 + 4 * DBL_EPSILON * fabs(get_part(y, i));
        if (*bound == 0 &&
            memcmp(part_at(y, i), part_at(result->actual[0], i), (size_t)tn_dtype_size(y->dtype)) != 0)
            passed = reject_part(result, 0, i, NULL, 0, "a whole power differs from the reference's");
    }

    passed = passed && compare_within(result, 0, doubles_of(bounds));
    release(bounds);
    return passed;
}

static bool compare(const case_result *result) {
    tn_dtype dtype = result->expected[0]->dtype;
    if (tn_dtype_is_float(dtype)) {
        double epsilons = tn_dtype_size(dtype) == 2 ? 1 : 4;
        return compare_function(result, 0, epsilons * epsilon_of(dtype), 2 * min_subnormal_of(dtype)) &&
               compare_signs(result);
    }
    if (tn_dtype_is_float(result->inputs[1]->dtype))
        return compare_truncated(result);
    return compare_exact(result, 0, false);
}

static double work(const test_case *test, const call_outline *outline) {
    (void)test;
    return 2 * fmax(outline->input_elements, outline->output_elements);
}

OP_CHECK(pow, .generate = generate, .compare = compare, .work = work,
         .benchmarks = BENCHMARKS({"f32", "T[4194304] T[4194304]"}), .tuning_call = "T[65536] T[65536]");
