#include "support.h"

static tn_tensor *bound(tn_dtype dtype, double value) {
    return filled(dtype, SHAPE(1), &value);
}

static void check_paddle_case(tn_dtype dtype, shape of, tn_tensor *min, tn_tensor *max) {
    tn_tensor *x = uniform(dtype, of, 25), *dy = uniform(dtype, of, 1);
    double low = tn_round_float(min ? get(min, 0) : 7.2, dtype),
           high = tn_round_float(max ? get(max, 0) : 9.6, dtype);
    tn_tensor *y = RUN("clip", {x, min, max}, {REAL(min, 7.2), REAL(max, 9.6)});
    tn_tensor *dx = RUN("clip_grad", {x, dy, min, max}, {REAL(min, 7.2), REAL(max, 9.6)});
    assert_shape(y, dtype, of);
    for (int64_t i = 0; i < part_count(x); i++) {
        assert_same(get(y, i), fmin(fmax(get(x, i), low), high));
        assert_same(get(dx, i), low < get(x, i) && get(x, i) < high ? get(dy, i) : 0);
    }
}

TEST(paddles_cases_with_gradients) {
    FOR_EACH_DTYPE (dtype, TN_FLOATS) {
        check_paddle_case(*dtype, SHAPE(10, 10), NULL, NULL);
        check_paddle_case(*dtype, SCALAR, NULL, NULL);
        check_paddle_case(*dtype, SHAPE(10, 10), bound(TN_F32, 6.8), NULL);
        check_paddle_case(*dtype, SHAPE(10, 10), NULL, bound(TN_F32, 9.1));
        check_paddle_case(*dtype, SHAPE(10, 10), bound(TN_F32, 7.1), bound(TN_F32, 8.5));
    }
}

TEST(special_values) {
    FOR_EACH_DTYPE (dtype, TN_FLOATS) {
        tn_tensor *x = VALUES(*dtype, NAN, -INFINITY, 1, 2, 3, INFINITY),
                  *dy = VALUES(*dtype, 5, 5, INFINITY, 5, NAN, 5);
        assert_values(RUN("clip", {x}), NAN, -INFINITY, 1, 2, 3, INFINITY);
        assert_values(RUN("clip", {x}, {INT(min, 2)}), NAN, 2, 2, 2, 3, INFINITY);
        assert_values(RUN("clip_grad", {x, dy}), 5, 5, INFINITY, 5, NAN, 5);
        assert_values(RUN("clip_grad", {x, dy}, {INT(min, 1)}), 0, 0, 0, 5, NAN, 5);
        assert_values(RUN("clip_grad", {x, dy}, {REAL(max, INFINITY)}), 0, 5, INFINITY, 5, NAN, 0);
        assert_ok(tn_clip_grad(context, x, dy, tn_f64(1), tn_i64(3), dy, &on_backend));
        assert_values(dy, 0, 0, 0, 5, 0, 0);
        assert_ok(tn_clip(context, x, tn_none(), tn_f64(2), x, &on_backend));
        assert_values(x, NAN, -INFINITY, 1, 2, 2, 2);
    }
}

TEST(tensor_bounds_win_and_raise_no_error) {
    FOR_EACH_DTYPE (dtype, TN_FLOATS) {
        tn_tensor *x = VALUES(*dtype, -1, 2, 9);
        assert_values(RUN("clip", {x, bound(*dtype, 0)}, {REAL(min, NAN), INT(max, 5)}), 0, 2, 5);
        assert_values(RUN("clip", {x, bound(*dtype, 3), bound(*dtype, 1)}), 1, 1, 1);
        assert_values(RUN("clip", {x, bound(*dtype, NAN)}, {INT(max, 5)}), NAN, NAN, NAN);
        assert_values(RUN("clip", {x, NULL, bound(TN_F32, NAN)}), NAN, NAN, NAN);
        assert_values(RUN("clip_grad", {x, x, bound(*dtype, NAN)}), 0, 0, 0);
    }
}

TEST(bounds_round_in_one_step) {
    assert_values(RUN("clip", {VALUES(TN_BF16, 0)}, {REAL(min, 1 + 0x1p-8 + 0x1p-40)}), 1 + 0x1p-7);
    assert_values(RUN("clip", {VALUES(TN_F16, 0)}, {REAL(min, 1 + 0x1p-11 + 0x1p-40)}), 1 + 0x1p-10);
    assert_values(RUN("clip", {VALUES(TN_F32, 0)}, {INT(min, (1LL << 60) + (1LL << 36) + 1)}), 0x1.000002p60);
    assert_values(RUN("clip", {VALUES(TN_F16, 0)}, {REAL(min, 65520)}), INFINITY);
    assert_values(RUN("clip", {VALUES(TN_BF16, 0x1p-130, 0)}, {REAL(min, 0x1p-133)}), 0x1p-130, 0x1p-133);
}

TEST(integer_bounds_keep_every_bit_and_saturate) {
    int64_t values[] = {INT64_MIN, (1LL << 53) + 2, INT64_MAX};
    tn_tensor x = tn_tensor_of(values, TN_I64, 1, (int64_t[]){3});
    assert_memory_equal(RUN("clip", {&x}, {REAL(min, -INFINITY), REAL(max, 1e30)})->data, values,
                        sizeof values);
    int64_t expected[] = {(1LL << 53) + 1, (1LL << 53) + 2, INT64_MAX - 1};
    assert_memory_equal(RUN("clip", {&x}, {INT(min, expected[0]), INT(max, expected[2])})->data, expected,
                        sizeof expected);
    assert_values(RUN("clip", {VALUES(TN_U8, 0, 200, 255)}, {INT(min, -5), INT(max, 300)}), 0, 200, 255);
    assert_values(RUN("clip", {VALUES(TN_I8, -128, 5)}, {INT(min, 1000)}), 127, 127);
    assert_values(RUN("clip", {VALUES(TN_I32, -9, 5), bound(TN_I32, -2)}, {REAL(max, 4.0)}), -2, 4);
}

TEST(errors) {
    tn_tensor *x = zeros(TN_BF16, SHAPE(3)), *whole = zeros(TN_I64, SHAPE(3));
    assert_invalid("min (1.0001) is greater than max (1)", "clip", {x}, {REAL(min, 1.0001), REAL(max, 1)});
    assert_invalid("greater than max", "clip", {whole}, {INT(min, (1LL << 53) + 1), REAL(max, 0x1p53)});
    assert_invalid("max is NaN", "clip_grad", {x, x}, {REAL(max, NAN)});
    assert_invalid("whole or infinite", "clip", {whole}, {REAL(min, 0.5)});
    assert_invalid("one element", "clip", {x, x});
    assert_invalid("must be bf16 or f32", "clip", {x, bound(TN_F64, 0)});
    assert_invalid("must be i64", "clip", {whole, bound(TN_F32, 0)});
    assert_invalid("x is c64", "clip", {zeros(TN_C64, SHAPE(1))});
    assert_invalid("x is i64", "clip_grad", {whole, whole});
    assert_invalid("one shape", "clip_grad", {x, zeros(TN_BF16, SHAPE(4))});
    assert_invalid("one dtype", "clip_grad", {x, zeros(TN_F32, SHAPE(3))});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(paddles_cases_with_gradients),
        CASE(special_values),
        CASE(tensor_bounds_win_and_raise_no_error),
        CASE(bounds_round_in_one_step),
        CASE(integer_bounds_keep_every_bit_and_saturate),
        CASE(errors),
    };
    return run_on_backends(tests, COUNT_OF(tests));
}
