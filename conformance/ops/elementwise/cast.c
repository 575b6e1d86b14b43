/* The cases of cast. They catch a conversion that wraps where it must saturate, that rounds twice, or that
 * mishandles NaN, for every pair of dtypes. */
#include "conformance/suite/op_check.h"

static const tn_dtype cast_targets[] = {TN_BOOL, TN_INTEGERS, TN_FLOATS, TN_INTEGERS_16};

/* The literals are the ends of the integer ranges, and values that rounding twice gets wrong. */
static test_case cast_to(const case_suite *suite, shape dims, tn_dtype target) {
    test_case test = {.inputs = {special_input(suite->dtype, dims, 300)}};
    test.inputs[0].literals =
        LITERALS(127, -128, 255, 256, -129, 32767, -32768, 65535, 65520, 0x1p31, -0x1p31, 0x1p63, -0x1p63,
                 0x1.01p24, 0x1.000001p60, 0x1.01p60, 0x1.002p0, 0x1.01p0, 0x1p-25);
    set_attr(&test, "to", tn_dtype_value(target));
    return test;
}

static test_case make_cast(case_suite *suite, shape dims) {
    return cast_to(suite, dims, cast_targets[random_integer(&suite->random, 0, COUNT_OF(cast_targets) - 1)]);
}

static void generate(case_suite *suite) {
    if (tn_dtype_is_float(suite->dtype)) {
        test_case known = cast_to(suite, SCALAR, TN_I8);
        known.inputs[0] = literal_vector(suite->dtype, LITERALS(-2.75, 2.5, 300, -INFINITY, NAN));
        add_known(suite, known, LITERALS(-2, 2, 127, -128, 0), 0);
    }

    for (size_t i = 0; i < COUNT_OF(cast_targets); i++) {
        add_case(suite, LABEL("special-values"), cast_to(suite, SHAPE(3001), cast_targets[i]));

        test_case every =
            cast_to(suite, SHAPE(tn_dtype_size(suite->dtype) == 2 ? 65536 : 256), cast_targets[i]);
        every.inputs[0].filling = COUNTING;
        add_case(suite, LABEL("every-value"), every);
    }

    add_elementwise(suite, make_cast);
}

OP_CHECK(cast, .generate = generate, .benchmarks = BENCHMARKS({"f32", "T[16777216] to=bf16"}),
         .tuning_call = "T[262144] to=f32");
