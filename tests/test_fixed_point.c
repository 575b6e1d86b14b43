/* cpu_simd at `precision = reduced`. Conformance holds it to a worst-case bound, and these tests to the error
 * that the manual gives for usual data. */
#include <math.h>
#include <string.h>

#include "support.h"

#define USUAL_ERROR 4e-4
#define WINOGRAD_ERROR 1.5e-3

static void open_at(const char *precision, const char *isa) {
    assert_ok(reopen(text("[tenon]\nthreads = 3\nprecision = %s\n[backend.cpu_simd]\nlibrary = cpu_simd.so\n"
                          "option.isa = %s\n",
                          precision, isa)));
}

static bool is_fixed_point(const call *what, const tn_tensor *y) {
    tn_plan *plan;
    const tn_tensor *outputs[] = {y};
    tn_request request = request_of(what, outputs, 1);
    assert_ok(tn_prepare(context, &request, NULL, &plan));
    const tn_precision *declared = tn_plan_precision(plan);
    bool has_lost_bits = declared && declared->operand_bits > 0;
    tn_plan_destroy(plan);
    return has_lost_bits;
}

/* The RMS error of every `step`th element from `first` on, over the RMS of what is expected there. */
static double rms_error(const tn_tensor *y, const tn_tensor *expected, int64_t first, int64_t step) {
    double errors = 0, squares = 0;
    for (int64_t i = first; i < part_count(y); i += step) {
        errors += pow(get(y, i) - get(expected, i), 2);
        squares += pow(get(expected, i), 2);
    }
    return sqrt(errors / squares);
}

/* Checks every `step`th result from `first` on beside f32, on each ISA, with the second input as a constant
 * and as none. AVX-512 without VNNI keeps f32. */
static void assert_close_at(call what, double bound, int64_t first, int64_t step) {
    static const char *const isas[] = {"baseline", "avx2", "avx512"};
#ifndef __x86_64__
    skip();
#endif
    open_at("full", "avx512");
    const tn_tensor *expected = result_of(&what);
    assert_false(is_fixed_point(&what, expected));

    for (size_t i = 0; i < COUNT_OF(isas); i++) {
        open_at("reduced", isas[i]);
        assert_near(rms_error(result_of(&what), expected, first, step), 0, bound);

        call with_constant = what;
        tn_tensor *constant;
        assert_ok(tn_constant_create(context, what.inputs[1], NULL, NULL, &constant));
        with_constant.inputs[1] = constant;
        assert_near(rms_error(result_of(&with_constant), expected, first, step), 0, bound);
        assert_true(strcmp(isas[i], "avx512") == 0 || is_fixed_point(&with_constant, expected));
        tn_tensor_destroy(constant);
    }
}

static void assert_close(call what, double bound) {
    assert_close_at(what, bound, 0, 1);
}

static tn_tensor *centred(shape of) {
    return signed_values(TN_F32, of, 2);
}

/* Multiplies the elements that have this index on an axis. */
static void scale_slice(tn_tensor *x, int32_t axis, int64_t index, double factor) {
    int64_t inner = 1;
    for (int32_t later = axis + 1; later < x->rank; later++)
        inner *= x->shape[later];
    for (int64_t i = 0; i < part_count(x); i++)
        if (i / inner % x->shape[axis] == index)
            set(x, i, get(x, i) * factor);
}

TEST(a_product_has_the_usual_error_at_any_depth) {
    static const int64_t depths[] = {32, 47, 512, 513, 1100};
    for (size_t i = 0; i < COUNT_OF(depths); i++)
        assert_close((call){"matmul", {centred(SHAPE(67, depths[i])), centred(SHAPE(depths[i], 37))}},
                     USUAL_ERROR);
}

TEST(columns_past_a_strip_and_rows_past_a_block_are_right) {
    assert_close((call){"linear", {centred(SHAPE(2, 205, 33)), centred(SHAPE(33, 277)), centred(SHAPE(277))}},
                 USUAL_ERROR);
}

TEST(an_outlying_channel_costs_no_precision) {
    static const double factors[] = {1e3, 1e-3};
    for (size_t i = 0; i < COUNT_OF(factors); i++) {
        tn_tensor *a = centred(SHAPE(64, 384)), *b = centred(SHAPE(384, 48));
        scale_slice(a, 1, 7, factors[i]);
        scale_slice(b, 0, 7, 1 / factors[i]);
        assert_close((call){"matmul", {a, b}}, USUAL_ERROR);
    }
}

TEST(an_outlying_column_costs_its_neighbour_no_precision) {
    enum { COLUMNS = 48 };
    tn_tensor *b = centred(SHAPE(384, COLUMNS));
    scale_slice(b, 1, 7, 1e4);
    assert_close_at((call){"matmul", {centred(SHAPE(64, 384)), b}}, USUAL_ERROR, 8, COLUMNS);
}

/* Equal elements give the largest sum that the norms allow, and the squares of most of these leave f32. */
TEST(no_sum_overflows_at_any_magnitude) {
    static const double values[] = {1, 1e25, 1e-25};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        tn_tensor *a = zeros(TN_F32, SHAPE(64, 512)), *b = zeros(TN_F32, SHAPE(512, 32));
        for (int64_t k = 0; k < part_count(a); k++)
            set(a, k, values[i]);
        for (int64_t k = 0; k < part_count(b); k++)
            set(b, k, -1 / values[i]);
        assert_close((call){"matmul", {a, b}}, USUAL_ERROR);
    }
}

TEST(a_nan_spoils_only_its_row_or_its_column) {
    enum { SIDE = 64, BAD = 5 };
    tn_tensor *a = centred(SHAPE(SIDE, SIDE)), *b = centred(SHAPE(SIDE, SIDE));
    set(a, BAD * SIDE + 1, NAN);
    set(b, 2 * SIDE + BAD, INFINITY);

    open_at("reduced", "avx2");
    const tn_tensor *y = RUN("matmul", {a, b});
    for (int64_t i = 0; i < part_count(y); i++)
        assert_int_equal(!isfinite(get(y, i)), i / SIDE == BAD || i % SIDE == BAD);
}

TEST(integers_and_f64_keep_every_bit) {
    FOR_EACH_DTYPE (dtype, TN_I8, TN_I32, TN_I64, TN_F64) {
        tn_tensor *x = signed_values(*dtype, SHAPE(64, 64), 200);
        const call product = {*dtype == TN_I8 ? "matmul_integer" : "matmul", {x, x}};
        open_at("full", "avx2");
        const tn_tensor *expected = result_of(&product);
        open_at("reduced", "avx2");
        assert_same(rms_error(result_of(&product), expected, 0, 1), 0);
    }
}

static tn_tensor *image(int64_t channels, int64_t side) {
    return channels_last(centred(SHAPE(1, channels, side, side)));
}

TEST(a_convolution_has_the_usual_error) {
    assert_close((call){"conv", {image(40, 9), centred(SHAPE(36, 40, 1, 1))}}, USUAL_ERROR);
    assert_close((call){"conv",
                        {image(64, 11), centred(SHAPE(70, 32, 3, 3))},
                        {INT(group, 2), LIST(strides, 2, 2), LIST(pads, 1, 1, 1, 1)}},
                 USUAL_ERROR);
}

TEST(winograd_has_its_error_with_either_tile_and_past_one_chunk) {
    assert_close((call){"conv", {image(72, 23), centred(SHAPE(68, 72, 3, 3))}}, WINOGRAD_ERROR);
    assert_close((call){"conv", {image(520, 8), centred(SHAPE(40, 520, 3, 3))}}, WINOGRAD_ERROR);
}

TEST(attention_has_the_usual_error) {
    assert_close(
        (call){"attention",
               {centred(SHAPE(1, 2, 290, 40)), centred(SHAPE(1, 1, 290, 40)), centred(SHAPE(1, 1, 290, 33))}},
        USUAL_ERROR);
}

TEST(a_hidden_value_changes_no_bit) {
    enum { TOKENS = 200, WIDTH = 32, VISIBLE = (TOKENS - 1) * WIDTH };
    tn_tensor *q = centred(SHAPE(1, 1, TOKENS, WIDTH)), *v = centred(SHAPE(1, 1, TOKENS, WIDTH));
    open_at("reduced", "avx2");
    const tn_tensor *before = RUN("attention", {q, q, v}, {INT(is_causal, 1)});
    set(v, VISIBLE, 1e6);
    assert_memory_equal(RUN("attention", {q, q, v}, {INT(is_causal, 1)})->data, before->data,
                        VISIBLE * sizeof(float));
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(a_product_has_the_usual_error_at_any_depth),
                                       CASE(columns_past_a_strip_and_rows_past_a_block_are_right),
                                       CASE(an_outlying_channel_costs_no_precision),
                                       CASE(an_outlying_column_costs_its_neighbour_no_precision),
                                       CASE(no_sum_overflows_at_any_magnitude),
                                       CASE(a_nan_spoils_only_its_row_or_its_column),
                                       CASE(integers_and_f64_keep_every_bit),
                                       CASE(a_convolution_has_the_usual_error),
                                       CASE(winograd_has_its_error_with_either_tile_and_past_one_chunk),
                                       CASE(attention_has_the_usual_error),
                                       CASE(a_hidden_value_changes_no_bit)};
    return run_once("fixed point", tests, COUNT_OF(tests));
}
