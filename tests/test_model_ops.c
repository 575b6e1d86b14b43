/* The operators of models: their hard inputs, their errors, and the same bits for a row in any batch. */
#include "support.h"

static tn_tensor *shaped(shape of, const tn_tensor *values) {
    tn_tensor *result = zeros(values->dtype, of);
    for (int64_t part = 0; part < part_count(values); part++)
        set(result, part, get(values, part));
    return result;
}

static void assert_parts_near(const tn_tensor *actual, const tn_tensor *expected, double bound) {
    assert_int_equal(part_count(actual), part_count(expected));
    for (int64_t part = 0; part < part_count(actual); part++)
        assert_near(get(actual, part), get(expected, part), bound);
}

#define assert_about(tensor, ...) assert_parts_near(tensor, F32(__VA_ARGS__), 1e-6)

TEST(activations_at_their_ends) {
    const tn_tensor *large = F32(INFINITY, 3.4028235e38F, 12);
    assert_parts_near(RUN("gelu", {large}), large, 0);
    assert_parts_near(RUN("gelu", {large}, {TEXT(approximate, "tanh")}), large, 0);
    assert_about(RUN("erf", {F32(NAN, 0.5, INFINITY, -INFINITY)}), NAN, 0.5204999, 1, -1);
    assert_values(RUN("tanh", {F32(46, 100, -100, INFINITY, -INFINITY)}), 1, 1, -1, 1, -1);
    assert_near(get(RUN("sigmoid", {F32(-80)}), 0), 1.8048514e-35, 1e-41);
    assert_about(RUN("sin", {F32(1e6)}), -0.3499935);
    assert_values(RUN("pow", {F32(-0.0, -INFINITY), F32(0.5)}), 0, INFINITY);
    assert_values(RUN("pow", {F32(-0.0, -INFINITY), F32(-0.5)}), INFINITY, 0);
}

TEST(rows_survive_large_and_infinite_values) {
    assert_values(RUN("softmax", {F32(-INFINITY, -INFINITY, -INFINITY)}), NAN, NAN, NAN);
    assert_values(RUN("softmax", {F32(0, -INFINITY, 0)}), 0.5, 0, 0.5);
    assert_near(get(RUN("log_softmax", {F32(0, -40)}), 0), -exp(-40), 1e-23);
    assert_about(RUN("log_softmax", {F32(-1e20, -1e20)}), -M_LN2, -M_LN2);
    assert_about(RUN("layer_normalization", {F32(40000, 40001, 40002, 40003), F32(1)}), -1.341635, -0.447212,
                 0.447212, 1.341635);
    assert_values(RUN("layer_normalization", {F32(0.1, 0.1, 0.1), F32(1e9), F32(1, 2, 3)}), 1, 2, 3);
    assert_parts_near(RUN("rms_normalization", {VALUES(TN_F16, 300, -400, 1200, 0), VALUES(TN_F16, 1)}),
                      F32(0.4614, -0.6152, 1.846, 0), 1e-3);
}

TEST(the_first_nan_is_the_maximum) {
    assert_values(RUN("arg_max", {F32(3, NAN, 1, 5, NAN)}), 1);
}

TEST(attention_sees_only_what_it_may) {
    const tn_tensor *q = zeros(TN_F32, SHAPE(1, 1, 2, 1)), *k = zeros(TN_F32, SHAPE(1, 1, 3, 1));
    const tn_tensor *v = shaped(SHAPE(1, 1, 3, 1), F32(1, 2, 6));
    const tn_tensor *allowed = shaped(SHAPE(2, 3), VALUES(TN_BOOL, 0, 0, 0, 1, 0, 1));
    const tn_tensor *added = shaped(SHAPE(2, 3), F32(-INFINITY, -INFINITY, -INFINITY, 0, -INFINITY, 0));
    assert_values(RUN("attention", {q, k, v, allowed}), 0, 3.5);
    assert_values(RUN("attention", {q, k, v, added}), 0, 3.5);
    assert_values(RUN("attention", {q, k, v}, {INT(is_causal, 1)}), 1, 1.5);
}

TEST(windows_at_the_borders) {
    const tn_tensor *x = shaped(SHAPE(1, 2, 5), F32(1, 2, 3, 4, 5, 10, 20, 30, 40, 50));
    const tn_tensor *w = shaped(SHAPE(2, 1, 3), F32(1, 1, 1, 1, 0, -1));
    assert_values(RUN("conv", {x, w}, {INT(group, 2), LIST(dilations, 2), LIST(pads, 2, 2)}), 4, 6, 9, 6, 8,
                  -30, -40, -40, 20, 30);
    assert_values(
        RUN("max_pool", {x}, {LIST(kernel_shape, 2), LIST(strides, 2), LIST(pads, 1, 1), INT(ceil_mode, 1)}),
        1, 3, 5, 10, 30, 50);
    assert_values(RUN("max_pool", {shaped(SHAPE(1, 1, 3), F32(1, 2, 3))},
                      {LIST(kernel_shape, 1), LIST(pads, 0, 2), INT(ceil_mode, 1)}),
                  1, 2, 3);
    assert_values(RUN("average_pool", {shaped(SHAPE(1, 1, 1, 2), F32(1, 3))},
                      {LIST(kernel_shape, 50000, 50000), TEXT(auto_pad, "SAME_UPPER")}),
                  2, 2);
    x = shaped(SHAPE(1, 1, 8), F32(NAN, 1, 1, NAN, NAN, NAN, -INFINITY, -INFINITY));
    assert_values(RUN("max_pool", {x}, {LIST(kernel_shape, 2), LIST(strides, 2)}), NAN, NAN, NAN, -INFINITY);
}

TEST(irfft_drops_only_the_imaginary_parts_that_cannot_exist) {
    const tn_tensor *x = VALUES(TN_C64, 4, 7, 0, 0, 8, 3);
    assert_about(RUN("irfft", {x}), 3, -1, 3, -1);
    assert_about(RUN("irfft", {x}, {INT(n, 1)}), 4);
    assert_about(RUN("irfft", {VALUES(TN_C64, 3, 0, 0, 3)}, {INT(n, 3)}), 1, -0.732051, 2.732051);
}

TEST(zeros_quantize_with_scale_1) {
    tn_tensor *y = VALUES(TN_U8, 9, 9), *scale = zeros(TN_F32, SCALAR);
    tn_tensor *zero_point = filled(TN_U8, SCALAR, (double[]){9});
    assert_ok(tn_dynamic_quantize_linear(context, F32(0, 0), y, scale, zero_point, &on_backend));
    assert_values(y, 0, 0);
    assert_values(scale, 1);
    assert_values(zero_point, 0);
}

TEST(the_gradient_passes_at_a_bound_only_if_inclusive) {
    const tn_tensor *x = F32(0, 1, 2, 3), *dy = F32(5, 6, 7, 8);
    assert_values(RUN("clip_grad", {x, dy}, {REAL(min, 0), REAL(max, 2)}), 0, 6, 0, 0);
    assert_values(RUN("clip_grad", {x, dy}, {REAL(min, 0), REAL(max, 2), INT(inclusive, 1)}), 5, 6, 7, 0);
}

TEST(a_bad_index_is_named) {
    const tn_tensor *data = F32(10, 20, 30, 40, 50);
    assert_values(RUN("gather", {data, VALUES(TN_I64, -1, -5, 4)}), 50, 10, 50);
    assert_error(attempt(&(call){"gather", {data, VALUES(TN_I64, 0, 5)}}, NULL), TN_FAILED,
                 "indices holds 5 at position 1");
    assert_error(attempt(&(call){"gather", {data, VALUES(TN_I32, -6)}}, NULL), TN_FAILED,
                 "indices holds -6 at position 0");
    assert_error(attempt(&(call){"gather_nd", {data, VALUES(TN_I64, -0x1p63)}}, NULL), TN_FAILED,
                 "-9223372036854775808");
}

TEST(bad_calls_name_the_operand_and_the_value) {
    const tn_tensor *row = F32(1, 2), *image = zeros(TN_F32, SHAPE(1, 4, 3, 3));
    const tn_tensor *three_heads = zeros(TN_F32, SHAPE(1, 3, 3, 3));
    assert_invalid("approximate is 'fast'", "gelu", {row}, {TEXT(approximate, "fast")});
    assert_invalid("condition is f32", "where", {row, row, row});
    assert_invalid("indices is f32", "gather", {row, row});
    assert_invalid("axis 1 does not exist", "softmax", {row}, {INT(axis, 1)});
    assert_invalid("scale is [3]", "layer_normalization", {row, F32(1, 2, 3)});
    assert_invalid("epsilon is -1", "rms_normalization", {row, row}, {REAL(epsilon, -1)});
    assert_invalid("w is [3, 5]", "linear", {row, zeros(TN_F32, SHAPE(3, 5))});
    assert_invalid("q has 4 heads", "attention", {image, three_heads, three_heads});
    assert_invalid("group is 3", "conv", {image, three_heads}, {INT(group, 3)});
    assert_invalid("a window spans 4", "max_pool", {image}, {LIST(kernel_shape, 4, 1)});
    assert_invalid("strides is [0, 1]", "average_pool", {image},
                   {LIST(kernel_shape, 1, 1), LIST(strides, 0, 1)});
    assert_invalid("n is 0", "rfft", {row}, {INT(n, 0)});
}

/* The call's first input has its rows on the axis before the last. */
static void assert_last_row_is_the_same_alone(call whole) {
    const tn_tensor *x = whole.inputs[0], *all = result_of(&whole);
    shape of = {.rank = x->rank};
    memcpy(of.dimensions, x->shape, (size_t)x->rank * sizeof(int64_t));
    of.dimensions[x->rank - 2] = 1;
    tn_tensor *row = zeros(x->dtype, of);
    for (int64_t part = 0; part < part_count(row); part++)
        set(row, part, get(x, part_count(x) - part_count(row) + part));
    whole.inputs[0] = row;
    const tn_tensor *alone = result_of(&whole);
    for (int64_t part = 0; part < part_count(alone); part++)
        assert_same(get(alone, part), get(all, part_count(all) - part_count(alone) + part));
}

TEST(a_row_does_not_depend_on_its_batch) {
    const tn_tensor *x = uniform(TN_F32, SHAPE(1, 1, 75, 300), 1), *scale = uniform(TN_F32, SHAPE(300), 1);
    const tn_tensor *w = uniform(TN_F32, SHAPE(300, 300), 1),
                    *keys = uniform(TN_F32, SHAPE(1, 1, 600, 300), 1);
    assert_last_row_is_the_same_alone((call){"softmax", {x}});
    assert_last_row_is_the_same_alone((call){"log_softmax", {x}});
    assert_last_row_is_the_same_alone((call){"layer_normalization", {x, scale}});
    assert_last_row_is_the_same_alone((call){"rms_normalization", {x, scale}});
    assert_last_row_is_the_same_alone((call){"linear", {x, w, scale}, {TEXT(activation, "gelu")}});
    assert_last_row_is_the_same_alone((call){"attention", {x, keys, keys}});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(activations_at_their_ends),
        CASE(rows_survive_large_and_infinite_values),
        CASE(the_first_nan_is_the_maximum),
        CASE(attention_sees_only_what_it_may),
        CASE(windows_at_the_borders),
        CASE(irfft_drops_only_the_imaginary_parts_that_cannot_exist),
        CASE(zeros_quantize_with_scale_1),
        CASE(the_gradient_passes_at_a_bound_only_if_inclusive),
        CASE(a_bad_index_is_named),
        CASE(bad_calls_name_the_operand_and_the_value),
        CASE(a_row_does_not_depend_on_its_batch),
    };
    const struct CMUnitTest of_cuda[] = {CASE(activations_at_their_ends),
                                         CASE(rows_survive_large_and_infinite_values),
                                         CASE(a_bad_index_is_named)};
    return run_on_backends(tests, COUNT_OF(tests)) | run_on_cuda_host(of_cuda, COUNT_OF(of_cuda));
}
