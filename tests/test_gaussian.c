#include "support.h"

#define DTYPE(value)                                                                                         \
    { "dtype", tn_dtype_value(value) }

static void assert_starts(const tn_tensor *y, const double *expected, int count, double absolute,
                          double relative) {
    for (int i = 0; i < count; i++)
        assert_near(get(y, i), expected[i], absolute + relative * fabs(expected[i]));
}

TEST(seed_10_starts_as_published) {
    assert_starts(RUN("gaussian", {0}, {LIST(shape, 5), INT(seed, 10)}),
                  (double[]){-0.102857, -0.150460, 1.017193, 0.546731, -0.367933}, 5, 1e-6, 0);
    assert_starts(RUN("gaussian", {0}, {LIST(shape, 2), INT(seed, 10), TEXT(dtype, "float64")}),
                  (double[]){0.896939834327167, 0.482097987651204}, 2, 1e-15, 0);
}

static tn_tensor *v100(tn_dtype dtype, int64_t offset, int64_t start) {
    return RUN("gaussian", {0},
               {LIST(shape, 10), DTYPE(dtype), INT(seed, 2021), INT(offset, offset), INT(start, start),
                INT(lanes, 163840)});
}

TEST(lanes_replay_paddles_v100_values) {
    assert_starts(v100(TN_F64, 0, 7865320),
                  (double[]){-0.79037829, -0.54411126, -0.32266671, 0.35791815, 1.44169267, -0.87785644,
                             -1.23909874, -2.18194139, 0.49489656, 0.40703062},
                  10, 0, 1e-5);
    assert_starts(v100(TN_F32, 154, 7865320),
                  (double[]){-0.7988942, 1.8644791, 0.02782744, 1.3692524, 0.6419724, 0.12436751, 0.12058455,
                             -1.9984808, 1.5635862, 0.18506318},
                  10, 0, 1e-5);
    assert_starts(v100(TN_F32, 308, 3606145000),
                  (double[]){-1.4770278, -0.637431, -0.41728288, 0.31339037, -1.7627009, 0.4061812, 1.0679497,
                             0.03405872, -0.7271235, -0.42642546},
                  10, 0, 1e-5);
}

/* Each bin, tails included, must be within five standard deviations of the true distribution's count. */
TEST(histograms_match_the_true_distribution) {
    const double edges[] = {-INFINITY, -5, -3, -2, -1, 0, 1, 2, 3, 4, 5, 7, INFINITY};
    FOR_EACH_DTYPE (dtype, TN_FLOATS) {
        tn_tensor *y = RUN("gaussian", {0},
                           {LIST(shape, 123, 92), INT(mean, 1), INT(std, 2), INT(seed, 10), DTYPE(*dtype)});
        int64_t total = 0;
        for (size_t bin = 0; bin + 1 < COUNT_OF(edges); bin++) {
            int64_t count = 0;
            for (int64_t i = 0; i < part_count(y); i++)
                count += isfinite(get(y, i)) && edges[bin] <= get(y, i) && get(y, i) < edges[bin + 1];
            double expected =
                123 * 92 *
                (erfc((edges[bin] - 1) / (2 * M_SQRT2)) - erfc((edges[bin + 1] - 1) / (2 * M_SQRT2))) / 2;
            assert_near((double)count, expected, 5 * sqrt(expected));
            total += count;
        }
        assert_int_equal(total, 123 * 92);
    }
}

static void check_moments(tn_dtype dtype, shape of, double variance) {
    tn_tensor *y = zeros(dtype, of);
    assert_ok(tn_gaussian(context, 0, 1, tn_u64(0), y, &on_backend));
    int64_t parts = part_count(y) / tn_tensor_count(y);
    double count = (double)tn_tensor_count(y);
    for (int64_t part = 0; part < parts; part++) {
        double sums[3] = {0};
        for (int64_t i = part; i < part_count(y); i += parts) {
            double value = get(y, i) / sqrt(variance);
            sums[0] += value;
            sums[1] += value * value;
            sums[2] += value * value * value * value;
        }
        assert_near(sums[0] / count, 0, 5 * sqrt(1 / count));
        assert_near(sums[1] / count, 1, 5 * sqrt(2 / count));
        assert_near(sums[2] / count, 3, 5 * sqrt(96 / count));
    }
}

TEST(moments) {
    check_moments(TN_F32, SHAPE(2000, 500), 1);
    check_moments(TN_C64, SHAPE(200, 500), 0.5);
    check_moments(TN_C128, SHAPE(200, 500), 0.5);
}

TEST(each_way_of_giving_the_shape) {
    assert_shape(RUN("gaussian", {VALUES(TN_I32, 123, 92)}), TN_F32, SHAPE(123, 92));
    assert_shape(RUN("gaussian", {VALUES(TN_I32, 5, 92)}), TN_F32, SHAPE(5, 92));
    assert_shape(RUN("gaussian", {VALUES(TN_I64, 123), VALUES(TN_I32, 92)}, {LIST(shape, -1, -1)}), TN_F32,
                 SHAPE(123, 92));
    assert_shape(RUN("gaussian", {VALUES(TN_I64, 123), VALUES(TN_I64, 92)}, {LIST(shape, 123, -1)}), TN_F32,
                 SHAPE(123, 92));
    assert_shape(RUN("gaussian", {VALUES(TN_I64, 92)}, {LIST(shape, 123, -1)}), TN_F32, SHAPE(123, 92));
    assert_shape(RUN("gaussian", {0}, {{"shape", tn_list(NULL, 0)}}), TN_F32, SCALAR);
}

TEST(the_default_dtype_is_the_contexts) {
    FOR_EACH_DTYPE (dtype, TN_FLOATS) {
        assert_ok(tn_set_default_dtype(context, *dtype));
        assert_shape(RUN("gaussian", {0}, {LIST(shape, 2)}), *dtype, SHAPE(2));
    }
    assert_error(tn_set_default_dtype(context, TN_I32), TN_INVALID_ARGUMENT, "cannot be i32");
}

TEST(slices_join_and_narrow_dtypes_round_the_f32_value) {
    tn_tensor *whole =
        RUN("gaussian", {0}, {LIST(shape, 1000), INT(seed, 3), REAL(std, 0x1.6a09e667f3bcdp-1)});
    tn_tensor *pairs = RUN("gaussian", {0}, {LIST(shape, 400), INT(seed, 3), INT(start, 7), DTYPE(TN_C64)});
    assert_memory_equal(pairs->data, (float *)whole->data + 14, 800 * sizeof(float));
    FOR_EACH_DTYPE (dtype, TN_F16, TN_BF16, TN_F32) {
        tn_tensor *part = RUN(
            "gaussian", {0},
            {LIST(shape, 900), INT(seed, 3), INT(start, 33), DTYPE(*dtype), REAL(std, 0x1.6a09e667f3bcdp-1)});
        for (int64_t i = 0; i < 900; i++)
            assert_same(get(part, i), tn_round_float(get(whole, 33 + i), *dtype));
    }
    tn_tensor *wrapped =
        RUN("gaussian", {0},
            {LIST(shape, 8), INT(seed, 3), {"offset", tn_u64(UINT64_MAX)}, REAL(std, 0x1.6a09e667f3bcdp-1)});
    assert_memory_equal((float *)wrapped->data + 4, whole->data, 4 * sizeof(float));
}

TEST(a_std_of_zero_gives_the_mean) {
    assert_values(RUN("gaussian", {0}, {LIST(shape, 2), INT(mean, 7), INT(std, 0), DTYPE(TN_C128)}), 7, 7, 7,
                  7);
    assert_memory_equal(RUN("gaussian", {0}, {LIST(shape, 64), REAL(mean, -0.0), INT(std, 0)})->data,
                        keep(256), 256);
}

static uint64_t generator_offset(void) {
    uint64_t seed, offset;
    assert_ok(tn_generator_get(context, &seed, &offset));
    assert_int_equal(seed, 10);
    return offset;
}

TEST(the_generator_supplies_the_seed_and_advances) {
    assert_ok(tn_generator_set(context, 10, 0));
    assert_near(get(RUN("gaussian", {0}, {LIST(shape, 5)}), 2), 1.017193, 1e-6);
    assert_int_equal(generator_offset(), 2);
    tn_tensor *next = RUN("gaussian", {0}, {LIST(shape, 5)});
    assert_memory_equal(next->data,
                        RUN("gaussian", {0}, {LIST(shape, 5), INT(seed, 10), INT(offset, 2)})->data, 20);
    RUN("gaussian", {0}, {LIST(shape, 0), INT(start, 100)});
    assert_int_equal(generator_offset(), 4);
    RUN("gaussian", {0}, {LIST(shape, 4), INT(start, 3), INT(lanes, 3), DTYPE(TN_C128)});
    assert_int_equal(generator_offset(), 7);
    assert_ok(reopen(NULL));
    assert_memory_not_equal(RUN("gaussian", {0}, {LIST(shape, 5)})->data, next->data, 20);
}

TEST(errors) {
    assert_invalid("std is -1", "gaussian", {0}, {LIST(shape, 1), INT(std, -1)});
    assert_invalid("negative dimension", "gaussian", {0}, {LIST(shape, 2, -1)});
    assert_invalid("start is -1", "gaussian", {0}, {LIST(shape, 1), INT(start, -1)});
    assert_invalid("mean is 1e+39, which is not finite in f32", "gaussian", {0},
                   {LIST(shape, 1), REAL(mean, 1e39)});
    assert_invalid("std is nan", "gaussian", {0}, {LIST(shape, 1), REAL(std, NAN)});
    assert_invalid("lanes is 0", "gaussian", {0}, {LIST(shape, 1), INT(lanes, 0)});
    assert_invalid("lanes is 2305843009213693952", "gaussian", {0}, {LIST(shape, 1), INT(lanes, 1LL << 61)});
    assert_invalid("offset is given without seed", "gaussian", {0}, {LIST(shape, 1), INT(offset, 0)});
    assert_invalid("seed is -1", "gaussian", {0}, {LIST(shape, 1), INT(seed, -1)});
    assert_invalid("past 2^63 - 1", "gaussian", {0}, {LIST(shape, 2), INT(start, INT64_MAX)});
    assert_true(isfinite(get(RUN("gaussian", {0}, {LIST(shape, 1), INT(start, INT64_MAX)}), 0)));
    assert_invalid("disagrees", "gaussian", {VALUES(TN_I32, 1, 2)}, {LIST(shape, 3, -1)});
    assert_invalid("neither", "gaussian", {VALUES(TN_I32, 1, 2, 3)}, {LIST(shape, 3, -1)});
    assert_invalid("must be i32 or i64", "gaussian", {VALUES(TN_F32, 1)});
    assert_invalid("needs the attribute shape", "gaussian");
    assert_invalid("dtype is i32", "gaussian", {0}, {LIST(shape, 1), DTYPE(TN_I32)});
    assert_invalid("overflows", "gaussian", {0}, {LIST(shape, 1LL << 40, 1LL << 40)});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(seed_10_starts_as_published),
        CASE(lanes_replay_paddles_v100_values),
        CASE(histograms_match_the_true_distribution),
        CASE(moments),
        CASE(each_way_of_giving_the_shape),
        CASE(the_default_dtype_is_the_contexts),
        CASE(slices_join_and_narrow_dtypes_round_the_f32_value),
        CASE(a_std_of_zero_gives_the_mean),
        CASE(the_generator_supplies_the_seed_and_advances),
        CASE(errors),
    };
    return run_on_backends(tests, COUNT_OF(tests));
}
