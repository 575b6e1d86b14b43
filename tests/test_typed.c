/* The typed functions of the operators of models: each argument reaches its place. */
#include "support.h"

#define BOOLS(...) VALUES(TN_BOOL, __VA_ARGS__)
#define SHAPED(of, ...) filled(TN_F32, of, (double[]){__VA_ARGS__})

static void assert_close(const tn_tensor *y, const double *expected, size_t count) {
    assert_int_equal(part_count(y), count);
    for (int64_t part = 0; part < part_count(y); part++)
        assert_near(get(y, part), expected[part], 1e-5);
}

/* The call succeeds, and leaves these values in y. */
#define assert_gives(status, y, ...)                                                                         \
    do {                                                                                                     \
        assert_ok(status);                                                                                   \
        assert_close(y, (double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double));          \
    } while (0)

TEST(activations_and_arithmetic) {
    const tn_tensor *x = F32(-1, 2), *other = F32(3, 1), *y = F32(0, 0);
    assert_gives(tn_relu(context, x, y, NULL), y, 0, 2);
    assert_gives(tn_leaky_relu(context, x, 0.25, y, NULL), y, -0.25, 2);
    assert_gives(tn_sigmoid(context, x, y, NULL), y, 1 / (1 + exp(1)), 1 / (1 + exp(-2)));
    assert_gives(tn_tanh(context, x, y, NULL), y, tanh(-1), tanh(2));
    assert_gives(tn_erf(context, x, y, NULL), y, erf(-1), erf(2));
    assert_gives(tn_sin(context, x, y, NULL), y, sin(-1), sin(2));
    assert_gives(tn_cos(context, x, y, NULL), y, cos(-1), cos(2));
    assert_gives(tn_gelu(context, x, NULL, y, NULL), y, -0.158655, 1.954500);
    assert_gives(tn_gelu(context, x, "tanh", y, NULL), y, -0.158808, 1.954598);
    assert_gives(tn_max(context, x, other, y, NULL), y, 3, 2);
    assert_gives(tn_min(context, x, other, y, NULL), y, -1, 1);
    assert_gives(tn_atan2(context, x, other, y, NULL), y, atan2(-1, 3), atan2(2, 1));
    assert_gives(tn_pow(context, x, VALUES(TN_I32, 2, 3), y, NULL), y, 1, 8);
    assert_gives(tn_elu(context, x, 3, y, NULL), y, 3 * expm1(-1), 2);
    assert_gives(tn_softplus(context, x, y, NULL), y, log1p(exp(-1)), log1p(exp(2)));
    assert_gives(tn_mod(context, x, F32(3, -3), 0, y, NULL), y, 2, -1);
    assert_gives(tn_mod(context, x, F32(3, -3), 1, y, NULL), y, -1, 2);
    assert_gives(tn_floor(context, F32(1.5, 2.5), y, NULL), y, 1, 2);
    assert_gives(tn_ceil(context, F32(1.5, 2.5), y, NULL), y, 2, 3);
    assert_gives(tn_round(context, F32(1.5, 2.5), y, NULL), y, 2, 2);
}

TEST(logic) {
    const tn_tensor *a = F32(1, 2, 3), *b = F32(2), *c = BOOLS(0, 0, 0), *p = BOOLS(1, 1, 0),
                    *q = BOOLS(1, 0, 0);
    assert_gives(tn_equal(context, a, b, c, NULL), c, 0, 1, 0);
    assert_gives(tn_less(context, a, b, c, NULL), c, 1, 0, 0);
    assert_gives(tn_less_or_equal(context, a, b, c, NULL), c, 1, 1, 0);
    assert_gives(tn_greater(context, a, b, c, NULL), c, 0, 0, 1);
    assert_gives(tn_greater_or_equal(context, a, b, c, NULL), c, 0, 1, 1);
    assert_gives(tn_and(context, p, q, c, NULL), c, 1, 0, 0);
    assert_gives(tn_or(context, p, q, c, NULL), c, 1, 1, 0);
    assert_gives(tn_not(context, p, c, NULL), c, 0, 0, 1);
    assert_gives(tn_is_nan(context, F32(0, NAN, INFINITY), c, NULL), c, 0, 1, 0);
    assert_gives(tn_where(context, q, a, b, a, NULL), a, 1, 2, 2);
}

TEST(movement) {
    const tn_tensor *data = SHAPED(SHAPE(2, 2), 1, 2, 3, 4), *y = zeros(TN_F32, SHAPE(2, 2)),
                    *pair = F32(0, 0);
    assert_gives(tn_copy(context, F32(5, 6), y, NULL), y, 5, 6, 5, 6);
    assert_gives(tn_gather(context, data, VALUES(TN_I64, -1, 0), 1, y, NULL), y, 2, 1, 4, 3);
    assert_gives(tn_gather_nd(context, data, filled(TN_I64, SHAPE(2, 1), (double[]){1, 0}), 1, pair, NULL),
                 pair, 2, 3);
    assert_gives(tn_scatter_nd(context, data, VALUES(TN_I64, 1), F32(5, 6), NULL, y, NULL), y, 1, 2, 5, 6);
    assert_gives(tn_scatter_nd(context, data, VALUES(TN_I32, 0), F32(5, 6), "mul", data, NULL), data, 5, 12,
                 3, 4);
}

TEST(rows) {
    const tn_tensor *x = SHAPED(SHAPE(2, 2), 1, 7, 1, 3), *y = zeros(TN_F32, SHAPE(2, 2)),
                    *sum = zeros(TN_F32, SHAPE(2, 2));
    const tn_tensor *pair = F32(0, 0), *places = VALUES(TN_I64, 9, 9), *kept = zeros(TN_I64, SHAPE(2, 1));
    assert_gives(tn_reduce_mean(context, x, tn_i64(1), pair, NULL), pair, 4, 2);
    assert_gives(tn_arg_max(context, x, 0, places, NULL), places, 0, 0);
    assert_gives(tn_arg_max(context, x, 1, kept, NULL), kept, 1, 1);
    const double share = 1 / (1 + exp(4));
    assert_gives(tn_softmax(context, x, 0, y, NULL), y, 0.5, 1 - share, 0.5, share);
    assert_gives(tn_log_softmax(context, x, 0, y, NULL), y, -M_LN2, log(1 - share), -M_LN2, log(share));
    assert_gives(tn_layer_normalization(context, x, F32(2), F32(10), F32(0, 2), 1, 0, y, sum, NULL), y, 8, 12,
                 8, 12);
    assert_values(sum, 1, 9, 1, 5);
    assert_gives(tn_layer_normalization(context, x, F32(1), NULL, NULL, -1, 7, y, NULL, NULL), y, -0.75, 0.75,
                 -1 / sqrt(8), 1 / sqrt(8));
    assert_gives(tn_rms_normalization(context, x, F32(4), 0, 1, y, NULL), y, 1, 7, 1, 3);
    assert_gives(tn_top_k(context, x, 1, 1, 1, zeros(TN_F32, SHAPE(2, 1)), kept, NULL), kept, 1, 1);
    assert_gives(tn_top_k(context, x, 2, 0, 0, y, zeros(TN_I64, SHAPE(2, 2)), NULL), y, 1, 3, 1, 7);
}

TEST(products) {
    const tn_tensor *y = F32(0, 0), *bias = F32(1, -20), *residual = F32(100, 200);
    assert_gives(
        tn_linear(context, F32(1, 2), SHAPED(SHAPE(2, 2), 1, 2, 3, 4), bias, residual, "relu", y, NULL), y,
        108, 200);
    const tn_tensor *w = filled(TN_I8, SHAPE(2, 2), (double[]){2, 3, 4, 5});
    assert_gives(tn_linear_integer(context, VALUES(TN_U8, 4, 5), w, F32(0.5), F32(4, 2), VALUES(TN_U8, 3),
                                   VALUES(TN_I8, 1), bias, residual, "relu", y, NULL),
                 y, 115, 200);
}

TEST(attention) {
    const tn_tensor *q = zeros(TN_F32, SHAPE(1, 1, 2, 1)), *y = zeros(TN_F32, SHAPE(1, 1, 2, 1));
    const tn_tensor *k = SHAPED(SHAPE(1, 1, 2, 1), 8, 9), *v = SHAPED(SHAPE(1, 1, 2, 1), 2, 6);
    const tn_tensor *past_key = SHAPED(SHAPE(1, 1, 1, 1), 7), *past_value = SHAPED(SHAPE(1, 1, 1, 1), 1);
    const tn_tensor *keys = zeros(TN_F32, SHAPE(1, 1, 3, 1)), *values = zeros(TN_F32, SHAPE(1, 1, 3, 1));
    assert_gives(tn_attention(context, q, k, v, NULL, NULL, NULL, 0, y, NULL, NULL, NULL), y, 4, 4);
    assert_gives(
        tn_attention(context, q, k, v, BOOLS(1, 0, 1), past_key, past_value, 1, y, keys, values, NULL), y, 1,
        3.5);
    assert_values(keys, 7, 8, 9);
    assert_values(values, 1, 2, 6);
}

TEST(language_models) {
    const tn_tensor *y = F32(0), *scale = SHAPED(SHAPE(1, 1), 0.5);
    const tn_tensor *codes = filled(TN_U8, SHAPE(1, 1, 8), (double[8]){0xa3});
    assert_gives(
        tn_linear_blocked(context, F32(2, 8), codes, scale, NULL, F32(1), F32(100), 4, "relu", y, NULL), y,
        104);

    const tn_tensor *head = SHAPED(SHAPE(1, 1, 1, 4), 1, 2, 3, 4), *turned = zeros(TN_F32, SHAPE(1, 1, 1, 4));
    const tn_tensor *cosines = SHAPED(SHAPE(1, 1, 2), 0, 1), *sines = SHAPED(SHAPE(1, 1, 2), 1, 0);
    assert_gives(tn_rotary_embedding(context, head, cosines, sines, NULL, 0, turned, NULL), turned, -3, 2, 1,
                 4);
    assert_gives(tn_rotary_embedding(context, head, cosines, sines, NULL, 1, turned, NULL), turned, -2, 1, 3,
                 4);

    const tn_tensor *cache = SHAPED(SHAPE(2, 3), 1, 2, 3, 4, 5, 6), *update = SHAPED(SHAPE(2, 1), 8, 9);
    assert_gives(tn_tensor_scatter(context, cache, update, VALUES(TN_I64, 2, 0), 1, cache, NULL), cache, 1, 2,
                 8, 9, 5, 6);
}

TEST(windows) {
    const tn_tensor *x = SHAPED(SHAPE(1, 2, 3), 1, 2, 3, 4, 5, 6), *y = zeros(TN_F32, SHAPE(1, 2, 2));
    const tn_value two = tn_list((int64_t[]){2}, 1), pads = tn_list((int64_t[]){1, 0}, 2);
    assert_gives(tn_conv(context, x, SHAPED(SHAPE(2, 1, 2), 1, 1, 1, -1), F32(10, 1), F32(2), two, pads, 2,
                         "relu", y, NULL),
                 y, 13, 17, 0, 2);
    assert_gives(tn_max_pool(context, x, two, two, pads, y, NULL), y, 1, 3, 4, 6);
    assert_gives(tn_average_pool(context, x, two, tn_none(), tn_none(), y, NULL), y, 1.5, 2.5, 4.5, 5.5);
    assert_gives(tn_resize(context, x, two, NULL, y, NULL), y, 1, 3, 4, 6);
    assert_gives(tn_resize(context, x, two, "linear", y, NULL), y, 1.25, 2.75, 4.25, 5.75);
}

TEST(eight_bits) {
    const tn_tensor *x = filled(TN_U8, SHAPE(1, 2, 3), (double[]){2, 3, 4, 5, 6, 7});
    const tn_tensor *w = filled(TN_I8, SHAPE(2, 1, 2), (double[]){3, 3, 3, 1}),
                    *y = zeros(TN_U8, SHAPE(1, 2, 2));
    assert_gives(tn_conv_integer(context, x, w, VALUES(TN_U8, 1), VALUES(TN_I8, 2), F32(3), VALUES(TN_U8, 50),
                                 VALUES(TN_I32, 10, 20), tn_list((int64_t[]){2}, 1),
                                 tn_list((int64_t[]){1, 0}, 2), 2, y, NULL),
                 y, 83, 95, 98, 107);

    /* a is 4 and b is 6. */
    const tn_tensor *a = VALUES(TN_U8, 9), *b = VALUES(TN_I8, 1), *c = VALUES(TN_U8, 0);
    const tn_tensor *a_scale = SHAPED(SCALAR, 0.5), *b_scale = SHAPED(SCALAR, 2),
                    *c_scale = SHAPED(SCALAR, 0.25);
    const tn_tensor *a_zero = filled(TN_U8, SCALAR, (double[]){1}),
                    *b_zero = filled(TN_I8, SCALAR, (double[]){-2});
    const tn_tensor *c_zero = filled(TN_U8, SCALAR, (double[]){7});
    assert_gives(tn_qlinear_add(context, a, a_scale, a_zero, b, b_scale, b_zero, c_scale, c_zero, c, NULL), c,
                 47);
    assert_gives(tn_qlinear_mul(context, a, a_scale, a_zero, b, b_scale, b_zero, c_scale, c_zero, c, NULL), c,
                 103);
    assert_gives(tn_look_up(context, b, filled(TN_U8, SHAPE(256), (double[256]){[129] = 5}), c, NULL), c, 5);
}

TEST(fourier_transforms) {
    const tn_tensor *spectrum = zeros(TN_C64, SHAPE(4)), *half = zeros(TN_C64, SHAPE(3)),
                    *signal = zeros(TN_F32, SHAPE(4));
    assert_gives(tn_fft(context, VALUES(TN_C64, 0, 0, 1, 0), 4, 0, NULL, spectrum, NULL), spectrum, 1, 0, 0,
                 -1, -1, 0, 0, 1);
    assert_gives(tn_ifft(context, VALUES(TN_C64, 0, 0, 1, 0), 4, -1, "forward", spectrum, NULL), spectrum, 1,
                 0, 0, 1, -1, 0, 0, -1);
    assert_gives(tn_rfft(context, F32(0, 2), 4, 0, "ortho", half, NULL), half, 1, 0, 0, -1, -1, 0);
    assert_gives(tn_irfft(context, half, 4, 0, NULL, signal, NULL), signal, 0, 1, 0, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(activations_and_arithmetic),
                                       CASE(logic),
                                       CASE(movement),
                                       CASE(rows),
                                       CASE(products),
                                       CASE(attention),
                                       CASE(language_models),
                                       CASE(windows),
                                       CASE(eight_bits),
                                       CASE(fourier_transforms)};
    return run_once("typed functions", tests, COUNT_OF(tests));
}
