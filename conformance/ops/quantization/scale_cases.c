#include "scale_cases.h"

static bool quantizes(const case_suite *suite) {
    return is_op(suite, "quantize_linear");
}

/* One scale for each index of an axis, or with no axis a single one in either form. */
static shape scale_shape(case_suite *suite, shape dims, int64_t axis) {
    if (axis >= 0)
        return SHAPE(dims.lengths[axis]);
    return one_in(suite, 2) ? SCALAR : SHAPE(1);
}

static test_case make(case_suite *suite, shape dims) {
    int64_t axis = -1;
    if (dims.rank > 0 && one_in(suite, 2))
        axis = random_whole(&suite->random, 0, dims.rank - 1);
    shape channels = scale_shape(suite, dims, axis);
    tn_dtype scale, stored = suite->dtype;
    if (quantizes(suite)) {
        scale = PICK(suite, tn_dtype, TN_F32, suite->dtype);
        stored = PICK(suite, tn_dtype, TN_I8, TN_U8);
    } else {
        scale = PICK(suite, tn_dtype, TN_F32, TN_F16, TN_BF16);
    }
    test_case test = {.inputs = {special_input(suite->dtype, dims, 200),
                                 uniform_input(scale, channels, scale == TN_I32 ? 1 : 0.3, 4)}};
    if (one_in(suite, 3))
        test.inputs[1] = literal_input(scale, channels, LITERALS(2, 1, 6));
    else if (one_in(suite, 5))
        test.inputs[1].filling = SPECIAL;
    if (!one_in(suite, 4))
        test.inputs[2] = special_input(stored, channels, 128);
    if (quantizes(suite))
        set_attr(&test, "output_dtype", tn_dtype_value(stored));
    set_attr(&test, "axis", tn_i64(axis >= 0 && one_in(suite, 2) ? axis - dims.rank : axis));
    return test;
}

/* Whole numbers over these scales fall on ties, where a reciprocal or an early zero point shows. */
static void add_ties(case_suite *suite) {
    const double scales[] = {2, 6, 14, 0.4, 82, 0};
    const tn_dtype stored[] = {TN_U8, TN_I8};
    const double zero_points[] = {131, -7};
    for (size_t i = 0; i < COUNT_OF(scales); i++)
        for (size_t k = 0; k < COUNT_OF(stored); k++) {
            test_case test = {
                .inputs = {
                    {.dtype = suite->dtype, .shape = SHAPE(1500), .filling = CUSTOM, .high = scales[i]},
                    literal_input(TN_F32, SCALAR, LITERALS(scales[i])),
                    literal_input(quantizes(suite) ? stored[k] : suite->dtype, SCALAR,
                                  LITERALS(zero_points[k]))}};
            add_case(suite, "ties", test);
        }
}

void add_scale_cases(case_suite *suite, literals known) {
    test_case test = {
        .inputs = {literal_vector(suite->dtype, LITERALS(1, 3, 5, 120)),
                   literal_input(TN_F32, SCALAR, LITERALS(2)),
                   literal_input(quantizes(suite) ? TN_I8 : suite->dtype, SCALAR, LITERALS(99))}};
    add_known(suite, test, known, 0);
    add_ties(suite);
    add_elementwise(suite, make);
}

void fill_ties(const test_case *test, const tn_tensor *x, random_source *random) {
    for (int64_t i = 0; i < part_count(x); i++)
        set_part(x, i, (double)random_whole(random, -300, 300) / 2 * (float)test->inputs[0].high);
}
