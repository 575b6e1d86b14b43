/* Where the shipped backends do better than the bounds that any backend must keep. Equal terms are the hard
 * case for a sum, because every addition rounds the same way. */
#include <float.h>

#include "support.h"

/* A view of equal values, with the given strides. */
static tn_tensor *equal_terms(tn_dtype dtype, shape of, shape strides, double value) {
    int64_t span = 1;
    for (int32_t axis = 0; axis < of.rank; axis++)
        span += (of.dimensions[axis] - 1) * strides.dimensions[axis];
    tn_tensor *x = zeros(dtype, SHAPE(span));
    for (int64_t i = 0; i < span; i++)
        set(x, i, value);
    x->rank = of.rank;
    x->shape = memcpy(keep(sizeof of.dimensions), of.dimensions, sizeof of.dimensions);
    x->strides = memcpy(keep(sizeof of.dimensions), strides.dimensions, sizeof of.dimensions);
    return x;
}

/* 1e-5, or the result's own rounding. */
static double tolerance_of(tn_dtype dtype) {
    if (dtype == TN_F16)
        return 0x1p-11 + 1e-5;
    return dtype == TN_BF16 ? 0x1p-8 + 1e-5 : 1e-5;
}

/* With a negative axis, the sum of all. */
static void check_sum(tn_dtype dtype, shape of, shape strides, int64_t axis) {
    tn_tensor *x = equal_terms(dtype, of, strides, dtype == TN_F16 ? 0.0001 : 0.1);
    tn_tensor *y = axis < 0 ? RUN("reduce_sum", {x}) : RUN("reduce_sum", {x}, {LIST(axes, axis)});
    int64_t terms = tn_tensor_count(x) / tn_tensor_count(y);
    double expected = get(x, 0) * (double)terms;
    for (int64_t i = 0; i < tn_tensor_count(y); i++)
        assert_near(get(y, i), expected, tolerance_of(dtype) * expected);
}

TEST(a_long_sum_is_accurate_in_any_layout) {
    check_sum(TN_F32, SHAPE(1024, 1024, 3), SHAPE(4096, 4, 1), -1);
    check_sum(TN_F32, SHAPE(1000000, 16), SHAPE(0, 1), 0);
    check_sum(TN_F32, SHAPE(9, 300001), SHAPE(1, 2), 1);
    check_sum(TN_F32, SHAPE(9, 5000, 9), SHAPE(45000, 9, 1), 1);
    check_sum(TN_F32, SHAPE(1 << 22), SHAPE(0), -1);
    FOR_EACH_DTYPE (dtype, TN_F16, TN_BF16)
        check_sum(*dtype, SHAPE(9, 1000000, 2), SHAPE(0, 0, 1), 1);
}

/* The others take a term at a time, which would be seconds. */
TEST(a_sum_of_2_to_the_28_terms_is_accurate) {
    if (strcmp(on_backend.backends, "cpu_simd") != 0 || SANITIZED)
        skip();
    check_sum(TN_F32, SHAPE(1 << 14, 1 << 14), SHAPE(0, 1), -1);
}

static void check_cumsum(tn_dtype dtype, int64_t length, int64_t width, double value) {
    tn_tensor *x = equal_terms(dtype, SHAPE(length, width), SHAPE(0, 1), value);
    tn_tensor *y = RUN("cumsum", {x}, {INT(axis, 0)});
    for (int64_t row = length - 1; row >= 0; row -= 997) {
        double expected = get(x, 0) * (double)(row + 1);
        assert_near(get(y, row * width + row % width), expected, tolerance_of(dtype) * expected);
    }
}

TEST(a_long_cumsum_is_accurate) {
    FOR_EACH_DTYPE (dtype, TN_F16, TN_BF16, TN_F32)
        check_cumsum(*dtype, 1000000, 8, 0.0005);
    check_cumsum(TN_F32, 3000000, 1, 0.1);
}

/* In f32, 1 is lost beside 2^24. */
TEST(a_cumsum_does_not_stall) {
    tn_tensor *x = equal_terms(TN_F32, SHAPE(1001, 8), SHAPE(8, 1), 1);
    set(x, 7, 0x1p24);
    assert_same(get(RUN("cumsum", {x}, {INT(axis, 0)}), 1001 * 8 - 1), 0x1p24 + 1000);
}

TEST(complex_abs_reaches_both_ends_of_the_range) {
    assert_values(RUN("abs", {VALUES(TN_C128, DBL_MAX, 1, 0x1p996, -DBL_MAX, DBL_MAX, DBL_MAX, 0x3p1021,
                                     0x4p1021, 0x3p-1074, 0x4p-1074, NAN, 1, NAN, -INFINITY, -0.0, 0)}),
                  DBL_MAX, DBL_MAX, INFINITY, 0x5p1021, 0x5p-1074, NAN, INFINITY, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(a_long_sum_is_accurate_in_any_layout),
        CASE(a_sum_of_2_to_the_28_terms_is_accurate),
        CASE(a_long_cumsum_is_accurate),
        CASE(a_cumsum_does_not_stall),
        CASE(complex_abs_reaches_both_ends_of_the_range),
    };
    int failed = run_on_backends(tests, COUNT_OF(tests));
    return failed | run_on_cuda_host(tests, COUNT_OF(tests));
}
