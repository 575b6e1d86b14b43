/* cpu_simd's Winograd convolution: its guard, the same bits on every ISA, thread count and batch, and its
 * exact form in integers. */
#include <math.h>

#include "support.h"

enum { TAPS = 3 };

/* The sides for which each size of tile is chosen. */
static const int64_t sides[] = {8, 23};

static tn_tensor *all_equal(tn_dtype dtype, shape of, double value) {
    tn_tensor *x = zeros(dtype, of);
    for (int64_t i = 0; i < part_count(x); i++)
        set(x, i, value);
    return x;
}

/* With constant filters and no pads. Only Winograd declares a precision, which shows that it was chosen. */
static tn_tensor *by_winograd(const tn_tensor *x, const tn_tensor *w) {
    tn_tensor *constant;
    assert_ok(tn_constant_create(context, w, NULL, NULL, &constant));
    call conv = {"conv", {channels_last(x), constant}, {INT(group, x->shape[1] / w->shape[1])}};
    tn_tensor *y = result_of(&conv);

    tn_plan *plan;
    const tn_tensor *outputs[] = {y};
    tn_request request = request_of(&conv, outputs, 1);
    assert_ok(tn_prepare(context, &request, NULL, &plan));
    assert_int_equal(tn_plan_precision(plan)->flags, TN_PRECISION_NORMWISE);
    tn_plan_destroy(plan);
    tn_tensor_destroy(constant);
    return y;
}

TEST(the_transforms_of_large_f16_values_do_not_overflow) {
    open_simd((simd_setup){"avx512", 2, "on"});
    tn_tensor *x = all_equal(TN_F16, SHAPE(1, 64, 23, 23), 60000);
    tn_tensor *y = by_winograd(x, all_equal(TN_F16, SHAPE(64, 64, TAPS, TAPS), 0x1p-10));
    for (int64_t i = 0; i < part_count(y); i++)
        assert_same(get(y, i), 33760);
}

static void assert_spoils_only_its_windows(int64_t side, int64_t row, int64_t column, double value) {
    enum { CHANNELS = 64, TERMS = CHANNELS * TAPS * TAPS };
    tn_tensor *x = all_equal(TN_F32, SHAPE(1, CHANNELS, side, side), 1);
    set(x, (5 * side + row) * side + column, value);
    tn_tensor *y = by_winograd(x, all_equal(TN_F32, SHAPE(CHANNELS, CHANNELS, TAPS, TAPS), 1));

    const int64_t windows = side - TAPS + 1;
    for (int64_t i = 0; i < part_count(y); i++) {
        int64_t down = row - i / windows % windows, across = column - i % windows;
        bool holds_it = down >= 0 && down < TAPS && across >= 0 && across < TAPS;
        double expected = holds_it ? TERMS - 1 + value : TERMS;
        assert_near(get(y, i), expected, isfinite(expected) ? 2e-5 * fabs(expected) : 0);
    }
}

TEST(one_huge_or_bad_value_spoils_only_the_windows_that_hold_it) {
    static const double values[] = {1e5, 1e20, -INFINITY, NAN};
    open_simd((simd_setup){"avx512", 2, "on"});
    for (size_t side = 0; side < COUNT_OF(sides); side++)
        for (size_t value = 0; value < COUNT_OF(values); value++)
            for (int64_t row = 0; row < 6; row++)
                assert_spoils_only_its_windows(sides[side], row, sides[side] - 1 - row, values[value]);
}

/* A filter's only weight is its last, so that the direct sum is exact. */
TEST(a_huge_weight_does_not_overflow) {
    static const double weights[] = {0x1p126, INFINITY};
    open_simd((simd_setup){"avx512", 2, "on"});
    for (size_t i = 0; i < COUNT_OF(weights); i++) {
        tn_tensor *x = all_equal(TN_F32, SHAPE(1, 64, 23, 23), 3),
                  *w = zeros(TN_F32, SHAPE(64, 64, TAPS, TAPS));
        set(w, part_count(w) - 1, weights[i]);
        tn_tensor *y = by_winograd(x, w);
        assert_same(get(y, 0), 0);
        assert_same(get(y, part_count(y) - 1), 3 * weights[i]);
    }
}

TEST(an_image_has_the_same_bits_on_any_isa_threads_and_batch) {
    enum { IMAGES = 3, CHANNELS = 72, FILTERS = 100 };
    static const simd_setup setups[] = {{"avx2", 3, "on"}, {"avx512", 1, "on"}, {"avx512", 7, "on"}};

    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        const int64_t side = sides[i], image_size = CHANNELS * side * side;
        tn_tensor *x = signed_values(TN_F32, SHAPE(IMAGES, CHANNELS, side, side), 2);
        tn_tensor *w = signed_values(TN_F32, SHAPE(FILTERS, CHANNELS, TAPS, TAPS), 2);

        /* Some tiles of the last image fail the guard, and some are near its limit. */
        for (int64_t pixel = 0; pixel < side * side; pixel += 37)
            set(x, (IMAGES - 1) * image_size + pixel, 50.0 + (double)pixel);

        if (!open_simd((simd_setup){"avx2", 1, "on"}))
            skip();
        tn_tensor last = tn_tensor_of((float *)x->data + (IMAGES - 1) * image_size, TN_F32, 4,
                                      (int64_t[]){1, CHANNELS, side, side});
        tn_tensor *alone = by_winograd(&last, w);
        for (size_t setup = 0; setup < COUNT_OF(setups); setup++) {
            open_simd(setups[setup]);
            const float *in_batch = by_winograd(x, w)->data;
            assert_memory_equal(in_batch + (IMAGES - 1) * part_count(alone), alone->data,
                                (size_t)part_count(alone) * sizeof(float));
        }
    }
}

/* The first group holds a NaN, and the second huge values. */
TEST(a_group_has_the_bits_that_it_has_alone) {
    enum { GROUPS = 3, CHANNELS = 40, FILTERS = 56, SIDE = 23, X_SIZE = CHANNELS * SIDE * SIDE };
    open_simd((simd_setup){"avx512", 2, "on"});
    tn_tensor *x = signed_values(TN_F32, SHAPE(1, (int64_t)GROUPS * CHANNELS, SIDE, SIDE), 2);
    tn_tensor *w = signed_values(TN_F32, SHAPE((int64_t)GROUPS * FILTERS, CHANNELS, TAPS, TAPS), 2);
    set(x, 100, NAN);
    set(x, X_SIZE + 200, 1e20);
    const float *together = by_winograd(x, w)->data;

    for (int64_t group = 0; group < GROUPS; group++) {
        tn_tensor x_part =
            tn_tensor_of((float *)x->data + group * X_SIZE, TN_F32, 4, (int64_t[]){1, CHANNELS, SIDE, SIDE});
        tn_tensor w_part = tn_tensor_of((float *)w->data + group * part_count(w) / GROUPS, TN_F32, 4,
                                        (int64_t[]){FILTERS, CHANNELS, TAPS, TAPS});
        const tn_tensor *alone = by_winograd(&x_part, &w_part);
        for (int64_t i = 0; i < part_count(alone); i++)
            assert_same(together[group * part_count(alone) + i], get(alone, i));
    }
}

/* ---- In integers, which takes Winograd for constant filters and without VNNI ---- */

static void assert_as_the_direct_sum(call conv) {
    static const simd_setup setups[] = {{"baseline", 2, "off"}, {"avx2", 1, "off"}, {"avx512", 3, "off"}};
    open_simd((simd_setup){"avx512", 2, "on"});
    const tn_tensor *w = conv.inputs[1], *expected = result_of(&conv);

    for (size_t setup = 0; setup < COUNT_OF(setups); setup++) {
        open_simd(setups[setup]);
        tn_tensor *constant;
        assert_ok(tn_constant_create(context, w, NULL, NULL, &constant));
        conv.inputs[1] = constant;
        assert_memory_equal(result_of(&conv)->data, expected->data,
                            (size_t)part_count(expected) * sizeof(int32_t));
        tn_tensor_destroy(constant);
    }
}

TEST(integer_tiles_are_exact_at_odd_sizes) {
    static const struct {
        int64_t images, channels, height, width, filters;
    } sizes[] = {{1, 32, 12, 12, 32},
                 {2, 35, 13, 15, 73},
                 {1, 64, 3, 131, 33},
                 {3, 33, 67, 3, 40},
                 {1, 150, 17, 29, 130}};

    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        FOR_EACH_DTYPE (dtype, TN_U8, TN_I8) {
            const int64_t channels = sizes[i].channels, filters = sizes[i].filters;
            tn_tensor *x =
                signed_values(*dtype, SHAPE(sizes[i].images, channels, sizes[i].height, sizes[i].width), 256);
            const tn_dtype w_dtype = i % 2 ? TN_U8 : TN_I8;
            assert_as_the_direct_sum(
                (call){"conv_integer",
                       {i % 3 ? channels_last(x) : x,
                        signed_values(w_dtype, SHAPE(filters, channels, TAPS, TAPS), 256),
                        signed_values(*dtype, SCALAR, 256),
                        i > 1 ? signed_values(w_dtype, SHAPE(filters), 256) : NULL},
                       {LIST(pads, 1, 1, 1, 1)}});
        }
}

/* Four times the sum just fits 32 bits with 1,827 channels. */
TEST(integer_tiles_do_not_wrap) {
    for (int64_t channels = 1827; channels <= 1828; channels++)
        assert_as_the_direct_sum((call){"conv_integer",
                                        {all_equal(TN_U8, SHAPE(1, channels, 12, 14), 255),
                                         all_equal(TN_I8, SHAPE(32, channels, TAPS, TAPS), -128)}});
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(the_transforms_of_large_f16_values_do_not_overflow),
                                       CASE(one_huge_or_bad_value_spoils_only_the_windows_that_hold_it),
                                       CASE(a_huge_weight_does_not_overflow),
                                       CASE(an_image_has_the_same_bits_on_any_isa_threads_and_batch),
                                       CASE(a_group_has_the_bits_that_it_has_alone),
                                       CASE(integer_tiles_are_exact_at_odd_sizes),
                                       CASE(integer_tiles_do_not_wrap)};
    return run_once("winograd", tests, COUNT_OF(tests));
}
