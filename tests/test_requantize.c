#include "support.h"

typedef struct scaling {
    tn_dtype dtype;
    int scale_in, scale_out, shift_in, shift_out;
} scaling;

/* The definition, with each step computed in double and rounded to f32. */
static double expected(scaling with, double x, bool exact) {
    double ratio = (double)with.scale_out / with.scale_in;
    double z = fmin(fmax(nearbyint(with.shift_out - ratio * with.shift_in), 0), 255);
    float product = (float)((exact ? x - with.shift_in : x) * (float)ratio);
    double value = nearbyintf((float)(product + (exact ? with.shift_out : z)));
    return with.dtype == TN_U8 || with.shift_out ? fmin(fmax(value, 0), 255) : fmin(fmax(value, -128), 127);
}

static tn_tensor *bytes_from(tn_dtype dtype, shape of, int first) {
    tn_tensor *x = zeros(dtype, of);
    for (int64_t i = 0; i < part_count(x); i++)
        ((uint8_t *)x->data)[i] = (uint8_t)(first + i);
    return x;
}

static void check(scaling with) {
    for (int run = 0; run < 12; run++) {
        bool exact = run % 2;
        tn_tensor *x =
            bytes_from(with.dtype, run % 4 < 2 ? SHAPE(1, 1, 10, 10) : SHAPE(10, 20), run / 4 * 100);
        tn_tensor *y =
            RUN("requantize", {x},
                {INT(scale_in, with.scale_in), INT(scale_out, with.scale_out), INT(shift_in, with.shift_in),
                 INT(shift_out, with.shift_out), TEXT(mode, exact ? "exact" : "paddle")});
        assert_int_equal(y->dtype, with.shift_out ? TN_U8 : with.dtype);
        for (int64_t i = 0; i < part_count(x); i++)
            assert_same(get(y, i), expected(with, get(x, i), exact));
    }
}

TEST(paddles_cases_on_all_256_inputs) {
    const int scales[][2] = {{127, 127}, {127, 100}, {100, 127}},
              shifts[][2] = {{0, 0}, {128, 128}, {60, 128}, {128, 60}};
    for (size_t i = 0; i < COUNT_OF(scales); i++) {
        check((scaling){TN_I8, scales[i][0], scales[i][1], 0, 0});
        for (size_t k = 0; k < COUNT_OF(shifts); k++)
            check((scaling){TN_U8, scales[i][0], scales[i][1], shifts[k][0], shifts[k][1]});
    }
    check((scaling){TN_I8, 127, 60, 0, 120});
}

TEST(one_plan_runs_twice) {
    const scaling cases[] = {{TN_I8, 100, 120, 0, 0}, {TN_U8, 100, 120, 128, 60}};
    for (const scaling *with = cases; with < cases + 2; with++) {
        const tn_tensor *y = zeros(with->dtype, SHAPE(10, 20));
        call what = {"requantize",
                     {y},
                     {INT(scale_in, 100), INT(scale_out, 120), INT(shift_in, with->shift_in),
                      INT(shift_out, with->shift_out)}};
        tn_request request = request_of(&what, &y, 1);
        tn_plan *plan;
        assert_ok(tn_prepare(context, &request, &on_backend, &plan));
        for (int run = 0; run < 2; run++) {
            tn_tensor *x = bytes_from(with->dtype, SHAPE(10, 20), 100 * run);
            assert_ok(tn_plan_run(plan, (const void *[]){x->data}, &y->data, NULL));
            for (int64_t i = 0; i < 200; i++)
                assert_same(get(y, i), expected(*with, get(x, i), true));
        }
        tn_plan_destroy(plan);
    }
}

TEST(ties_go_to_even_and_results_saturate) {
    assert_values(RUN("requantize", {VALUES(TN_I8, -3, -1, 1, 3, 5)}, {REAL(scale_out, 0.5)}), -2, 0, 0, 2,
                  2);
    tn_tensor *x = VALUES(TN_I8, -128, -1, 0, 1, 127);
    assert_ok(tn_requantize(context, x, 1, 3e38, 0, 0, NULL, x, &on_backend));
    assert_values(x, -128, -128, 0, 127, 127);
}

TEST(the_default_is_exact_and_paddles_clamp_is_a_choice) {
    tn_tensor *x = VALUES(TN_U8, 128, 138), *y = zeros(TN_U8, SHAPE(2));
    assert_values(RUN("requantize", {x}, {INT(scale_out, 2), INT(shift_in, 128), INT(shift_out, 128)}), 128,
                  148);
    assert_ok(tn_requantize(context, x, 1, 2, 128, 128, NULL, y, &on_backend));
    assert_values(y, 128, 148);
    assert_ok(tn_requantize(context, x, 1, 2, 128, 128, "paddle", y, &on_backend));
    assert_values(y, 255, 255);
    assert_string_equal(warnings, "");
}

TEST(errors) {
    tn_tensor *x = VALUES(TN_I8, 1);
    assert_invalid("Scale of input cannot be 0.0", "requantize", {x}, {INT(scale_in, 0)});
    assert_invalid("Scale of output cannot be 0.0", "requantize", {x}, {REAL(scale_out, -0.0)});
    assert_invalid("Requantize does not support nonzero shift for signed input.", "requantize", {x},
                   {INT(shift_in, 1)});
    assert_invalid("scale_in is -1", "requantize", {x}, {INT(scale_in, -1)});
    assert_invalid("scale_out is nan", "requantize", {x}, {REAL(scale_out, NAN)});
    assert_invalid("not finite in f32", "requantize", {x}, {REAL(scale_out, 1e39)});
    assert_invalid("shift_out is 256", "requantize", {x}, {INT(shift_out, 256)});
    assert_invalid("shift_out is 1.5", "requantize", {x}, {REAL(shift_out, 1.5)});
    assert_invalid("mode is 'fast'", "requantize", {x}, {TEXT(mode, "fast")});
    assert_invalid("x is f32", "requantize", {VALUES(TN_F32, 1)});
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(paddles_cases_on_all_256_inputs), CASE(one_plan_runs_twice),
                                       CASE(ties_go_to_even_and_results_saturate),
                                       CASE(the_default_is_exact_and_paddles_clamp_is_a_choice),
                                       CASE(errors)};
    return run_on_backends(tests, COUNT_OF(tests));
}
