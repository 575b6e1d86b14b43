/* The ONNX operators: the cases that ONNX leaves open, the typed functions, and the errors. The Python tests
 * compare them with ONNX Runtime. */
#include "support.h"

/* Runs a typed call, written without its context, output and options. */
#define TYPED(function, dtype, of, ...)                                                                      \
    ({                                                                                                       \
        tn_tensor *result_ = zeros(dtype, of);                                                               \
        assert_ok(function(context, __VA_ARGS__, result_, NULL));                                            \
        result_;                                                                                             \
    })

static tn_tensor *full_of(tn_dtype dtype, shape of, double value) {
    tn_tensor *tensor = zeros(dtype, of);
    for (int64_t i = 0; i < part_count(tensor); i++)
        set(tensor, i, value);
    return tensor;
}

TEST(a_mean_that_fits_is_right_although_its_sum_does_not) {
    assert_values(RUN("reduce_mean", {full_of(TN_I32, SHAPE(3000), 1e6)}), 1e6);
    assert_values(RUN("reduce_mean", {full_of(TN_I32, SHAPE(70000, 2), INT32_MIN)}, {LIST(axes, 0)}),
                  INT32_MIN, INT32_MIN);
    assert_values(RUN("reduce_mean", {VALUES(TN_I32, -INT32_MAX, INT32_MIN)}), -INT32_MAX);
    FOR_EACH_DTYPE (dtype, TN_BF16, TN_F32, TN_F64) {
        double large = *dtype == TN_F64 ? 0x1p1023 : 0x1p127;
        assert_values(RUN("reduce_mean", {full_of(*dtype, SHAPE(100000), large)}), large);
        assert_values(RUN("reduce_mean",
                          {filled(*dtype, SHAPE(2, 3), (double[]){large, large, 1, large, -INFINITY, 2})},
                          {LIST(axes, 0)}),
                      large, -INFINITY, 1.5);
    }

    /* Times in nanoseconds, which a double cannot hold. Their mean lies half-way, and is truncated. */
    for (int64_t sign = -1; sign <= 1; sign += 2)
        for (int64_t count = 10; count <= 100000; count *= 100) {
            const int64_t start = 1798761600123456789;
            tn_tensor *times = zeros(TN_I64, SHAPE(count));
            for (int64_t i = 0; i < count; i++)
                ((int64_t *)times->data)[i] = sign * (start + i);
            assert_int_equal(*(int64_t *)RUN("reduce_mean", {times})->data, sign * (start + (count - 1) / 2));
        }
}

TEST(a_zero_point_of_32_bits_does_not_wrap) {
    tn_tensor *x = VALUES(TN_I32, INT32_MAX, INT32_MIN, 0x1000001);
    assert_values(RUN("dequantize_linear", {x, F32(1), VALUES(TN_I32, -2)}), 0x1p31, -0x1p31, 0x1000004);
    assert_values(
        RUN("dequantize_linear", {x, F32(1, 1, 1), VALUES(TN_I32, INT32_MIN, INT32_MAX, 2)}, {INT(axis, 0)}),
        0x1p32, -0x1p32, 0xffffff);
}

TEST(an_integer_divisor_of_zero_is_an_error_if_asked) {
    FOR_EACH_DTYPE (dtype, TN_INTEGERS) {
        tn_tensor *a = VALUES(*dtype, 6, 7);
        assert_values(RUN("div", {a, VALUES(*dtype, 2, 3)}, {TEXT(zero_divisor, "error")}), 3, 2);
        assert_error(attempt(&(call){"div", {a, VALUES(*dtype, 2, 0)}, {TEXT(zero_divisor, "error")}}, NULL),
                     TN_FAILED, "div: integer division by zero");
    }
    assert_values(RUN("div", {VALUES(TN_I64, 0x1p40), VALUES(TN_I64, 0x1p32)}, {TEXT(zero_divisor, "error")}),
                  256);
    assert_values(RUN("div", {F32(1), F32(0)}, {TEXT(zero_divisor, "error")}), INFINITY);
}

TEST(linear_integer_sums_past_32_bits) {
    tn_tensor *x = full_of(TN_U8, SHAPE(1, 70000), 255), *w = full_of(TN_I8, SHAPE(70000, 2), 127);
    assert_values(RUN("linear_integer", {x, w, F32(1), F32(1, 0.5)}), 2266950000.0F, 1133475000.0F);
}

TEST(open_cases_have_one_result) {
    assert_values(RUN("div", {VALUES(TN_I32, 7, -7, 7, INT32_MIN), VALUES(TN_I32, 0, 2, -2, -1)}), 0, -3, -3,
                  INT32_MIN);
    assert_values(RUN("add", {VALUES(TN_I8, 127), VALUES(TN_I8, 1)}), -128);
    assert_values(RUN("abs", {VALUES(TN_I8, -128)}), -128);
    assert_values(RUN("abs", {VALUES(TN_C64, NAN, INFINITY, 0x3p100, 0x4p100)}), INFINITY, 0x5p100);
    assert_values(RUN("cast", {VALUES(TN_F32, NAN, 1e20, -1e20, -2.9)}, {TEXT(to, "int32")}), 0, INT32_MAX,
                  INT32_MIN, -2);
    assert_values(RUN("cast", {VALUES(TN_I32, 300, -1)}, {TEXT(to, "u8")}), 44, 255);
    assert_values(RUN("cast", {VALUES(TN_F16, NAN, -0.0)}, {TEXT(to, "bool")}), 1, 0);
    assert_values(RUN("cast", {VALUES(TN_I32, 0x1010001)}, {TEXT(to, "bf16")}), 0x1.02p24);
    assert_values(RUN("reduce_max", {VALUES(TN_F32, 1, NAN, 3)}), NAN);
    assert_false(signbit(get(RUN("reduce_max", {VALUES(TN_F64, -0.0, 0, -0.0)}), 0)));
    assert_values(RUN("reduce_max", {zeros(TN_F32, SHAPE(0))}), -INFINITY);
    assert_values(RUN("reduce_sum", {zeros(TN_F32, SHAPE(0))}), 0);
    assert_values(
        RUN("quantize_linear", {VALUES(TN_F32, NAN, INFINITY, 2.5), VALUES(TN_F32, 1), VALUES(TN_U8, 9)}), 9,
        255, 11);
    assert_values(RUN("pad", {VALUES(TN_F32, 1, 2, 3, 4)}, {LIST(pads, -1, 3), TEXT(mode, "reflect")}), 2, 3,
                  4, 3, 2, 3);
}

TEST(integer_division_by_a_scalar_is_exact_at_the_limits) {
    static const double divisors[] = {1, -1, 2, 3, -7, 10, 127, -128, 641, 65537, INT32_MAX, INT32_MIN};
    FOR_EACH_DTYPE (dtype, TN_I8, TN_I32, TN_I64)
        for (size_t i = 0; i < COUNT_OF(divisors); i++) {
            int bits = 8 * (int)tn_dtype_size(*dtype);
            int64_t most = (int64_t)((1ULL << (bits - 1)) - 1), size = bits / 8;
            tn_tensor *x = zeros(*dtype, SHAPE(100)), *by = filled(*dtype, SCALAR, &divisors[i]);
            for (int64_t place = 0; place < 100; place++)
                tn_store_integer((char *)x->data + place * size, *dtype,
                                 (most - place / 2) * (place % 2 ? -1 : 1));
            tn_tensor *y = RUN("div", {x, by});
            int64_t divisor = (int64_t)get(by, 0);
            for (int64_t place = 0; place < 100; place++)
                assert_int_equal(tn_load_integer((char *)y->data + place * size, *dtype),
                                 divisor ? tn_load_integer((char *)x->data + place * size, *dtype) / divisor
                                         : 0);
        }
}

TEST(a_crop_goes_on_into_the_other_border) {
    tn_tensor *x = VALUES(TN_F32, 1, 2, 3);
    assert_values(RUN("pad", {x}, {LIST(pads, -4, 2), INT(constant_value, 9)}), 9);
    assert_values(RUN("pad", {x}, {LIST(pads, 4, -5), INT(constant_value, 9)}), 9, 9);
    assert_values(RUN("pad", {x}, {LIST(pads, INT64_MIN, INT64_MAX), INT(constant_value, 9)}), 9, 9);
    assert_shape(RUN("pad", {x}, {LIST(pads, -4, 1), TEXT(mode, "edge")}), TN_F32, SHAPE(0));
    assert_invalid("no element for mode wrap", "pad", {x}, {LIST(pads, -4, 2), TEXT(mode, "wrap")});
    assert_invalid("crop more than", "pad", {x}, {LIST(pads, -6, 2)});
}

TEST(typed_functions) {
    tn_tensor *x = filled(TN_F32, SHAPE(2, 2), (double[]){1, 4, 9, 16}), *two = VALUES(TN_F32, 2);
    assert_values(TYPED(tn_add, TN_F32, SHAPE(2, 2), x, two), 3, 6, 11, 18);
    assert_values(TYPED(tn_sub, TN_F32, SHAPE(2, 2), x, two), -1, 2, 7, 14);
    assert_values(TYPED(tn_mul, TN_F32, SHAPE(2, 2), x, two), 2, 8, 18, 32);
    assert_values(TYPED(tn_div, TN_F32, SHAPE(2, 2), x, two), 0.5, 2, 4.5, 8);
    assert_values(TYPED(tn_sqrt, TN_F32, SHAPE(2, 2), x), 1, 2, 3, 4);
    assert_values(TYPED(tn_abs, TN_F64, SHAPE(1), VALUES(TN_C128, -3, 4)), 5);
    assert_near(get(TYPED(tn_exp, TN_F32, SHAPE(1), two), 0), M_E * M_E, 1e-6);
    assert_near(get(TYPED(tn_log, TN_F32, SHAPE(1), two), 0), M_LN2, 1e-7);
    assert_values(TYPED(tn_cast, TN_I64, SHAPE(2, 2), x), 1, 4, 9, 16);
    assert_values(TYPED(tn_pad, TN_F32, SHAPE(3), two, tn_list((int64_t[]){2, 0}, 2), NULL), 0, 0, 2);
    assert_values(TYPED(tn_reduce_sum, TN_F32, SHAPE(2), x, tn_i64(0)), 10, 20);
    assert_values(TYPED(tn_reduce_max, TN_F32, SHAPE(1, 1), x, tn_none()), 16);
    assert_values(TYPED(tn_cumsum, TN_F32, SHAPE(2, 2), x, -1), 1, 5, 9, 25);
    assert_values(TYPED(tn_matmul, TN_F32, SHAPE(2), x, VALUES(TN_F32, 1, 2)), 9, 41);
    tn_tensor *bytes = TYPED(tn_quantize_linear, TN_I8, SHAPE(2, 2), x, VALUES(TN_F32, 1, 4), NULL, 1);
    assert_values(bytes, 1, 1, 9, 4);
    assert_values(TYPED(tn_dequantize_linear, TN_F32, SHAPE(2, 2), bytes, two, VALUES(TN_I8, 1), 1), 0, 0, 16,
                  6);
    assert_values(TYPED(tn_matmul_integer, TN_I32, SHAPE(2, 2), bytes, bytes, VALUES(TN_I8, 1, 4), NULL), 0,
                  0, 5, 5);
}

TEST(errors) {
    tn_tensor *x = zeros(TN_F32, SHAPE(2, 3)), *bytes = zeros(TN_U8, SHAPE(3, 3));
    assert_invalid("shapes [2, 3] and [2] do not broadcast", "add", {x, zeros(TN_F32, SHAPE(2))});
    assert_invalid("b is u8, but a is f32", "mul", {x, bytes});
    assert_invalid("a is c64", "div", {zeros(TN_C64, SCALAR), zeros(TN_C64, SCALAR)});
    assert_invalid("to is c64", "cast", {x}, {TEXT(to, "c64")});
    assert_invalid("need 4 entries", "pad", {x}, {LIST(pads, 1, 1)});
    assert_invalid("crop more than", "pad", {x}, {LIST(pads, -1, 0, -2, 0)});
    assert_invalid("overflow", "pad", {x}, {LIST(pads, INT64_MAX, 0, 0, 0)});
    assert_invalid("no element for mode edge", "pad", {zeros(TN_F32, SHAPE(0))},
                   {LIST(pads, 1, 0), TEXT(mode, "edge")});
    assert_invalid("which u8 cannot hold", "pad", {bytes}, {LIST(pads, 0, 0, 0, 0), INT(constant_value, -1)});
    assert_invalid("axis 2 does not exist", "reduce_sum", {x}, {LIST(axes, 2)});
    assert_invalid("axis 1 is given twice", "reduce_max", {x, VALUES(TN_I64, 1, -1)});
    assert_invalid("needs one axis", "cumsum", {x});
    assert_invalid("a has 3 columns, but b has 2 rows", "matmul", {x, x});
    assert_invalid("one for each row", "matmul_integer", {bytes, bytes, zeros(TN_U8, SHAPE(2))});
    assert_invalid("has [2, 2] blocks of 2 along axis 1", "quantize_linear", {x, VALUES(TN_F32, 1)},
                   {INT(block_size, 2)});
    assert_invalid("the scale has 2 elements, but axis 1", "dequantize_linear",
                   {bytes, VALUES(TN_F32, 1, 2)});
}

int main(void) {
    const struct CMUnitTest with_cuda[] = {CASE(a_mean_that_fits_is_right_although_its_sum_does_not),
                                           CASE(a_zero_point_of_32_bits_does_not_wrap),
                                           CASE(an_integer_divisor_of_zero_is_an_error_if_asked)};
    const struct CMUnitTest tests[] = {CASE(linear_integer_sums_past_32_bits),
                                       CASE(open_cases_have_one_result),
                                       CASE(integer_division_by_a_scalar_is_exact_at_the_limits),
                                       CASE(a_crop_goes_on_into_the_other_border),
                                       CASE(typed_functions),
                                       CASE(errors)};
    return run_on_backends(tests, COUNT_OF(tests)) | run_on_backends(with_cuda, COUNT_OF(with_cuda)) |
           run_on_cuda_host(with_cuda, COUNT_OF(with_cuda));
}
