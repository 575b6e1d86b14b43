/* The operators of vision and speech models, and those on 8 bits: their hard inputs and their errors. */
#include <tenon/kernel/resize.h>

#include "support.h"

#define FILLED(dtype, of, ...) filled(dtype, of, (double[]){__VA_ARGS__})

static const tn_tensor *all_of(tn_dtype dtype, shape of, double value) {
    const tn_tensor *tensor = zeros(dtype, of);
    for (int64_t part = 0; part < part_count(tensor); part++)
        set(tensor, part, value);
    return tensor;
}

/* The inputs of conv_integer after w. */
typedef struct quantization {
    const tn_tensor *x_zero_point, *w_zero_point, *scale, *y_zero_point, *bias;
} quantization;

static tn_status convolve(const tn_tensor *x, const tn_tensor *w, quantization by, const tn_tensor *y) {
    return tn_conv_integer(context, x, w, by.x_zero_point, by.w_zero_point, by.scale, by.y_zero_point,
                           by.bias, tn_none(), tn_none(), 1, y, &on_backend);
}

TEST(each_filter_has_its_zero_point) {
    const tn_tensor *y = zeros(TN_U8, SHAPE(1, 2, 1, 1));
    const quantization by = {VALUES(TN_U8, 128), VALUES(TN_U8, 5, 90), F32(0.125, 0.125), VALUES(TN_U8, 128)};
    assert_ok(convolve(all_of(TN_U8, SHAPE(1, 1, 2, 2), 130), all_of(TN_U8, SHAPE(2, 1, 2, 2), 100), by, y));
    assert_values(y, 223, 138);
}

TEST(no_channels_give_the_bias) {
    const tn_tensor *y = zeros(TN_I8, SHAPE(1, 2, 2));
    const quantization by = {VALUES(TN_U8, 9), NULL, F32(0.5), VALUES(TN_I8, -3), VALUES(TN_I32, 5, 1000)};
    assert_ok(convolve(zeros(TN_U8, SHAPE(1, 0, 3)), zeros(TN_I8, SHAPE(2, 0, 2)), by, y));
    assert_values(y, -1, -1, 127, 127);
}

TEST(a_scale_may_be_nan_or_infinite) {
    const tn_tensor *y = zeros(TN_U8, SHAPE(1, 3, 2));
    const quantization by = {.scale = F32(NAN, INFINITY, -1e30), .y_zero_point = VALUES(TN_U8, 7)};
    assert_ok(convolve(FILLED(TN_U8, SHAPE(1, 1, 2), 0, 3), all_of(TN_I8, SHAPE(3, 1, 1), 1), by, y));
    assert_values(y, 7, 7, 7, 255, 7, 0);

    const tn_tensor *a = VALUES(TN_I8, -1, 0, 1), *one = FILLED(TN_F32, SCALAR, 1),
                    *c = VALUES(TN_U8, 1, 1, 1);
    assert_ok(tn_qlinear_add(context, a, one, NULL, a, one, NULL, zeros(TN_F32, SCALAR),
                             FILLED(TN_U8, SCALAR, 7), c, &on_backend));
    assert_values(c, 0, 7, 255);
}

TEST(equal_values_keep_their_order) {
    const tn_tensor *values = zeros(TN_U8, SHAPE(4)), *indices = zeros(TN_I64, SHAPE(4));
    assert_ok(tn_top_k(context, VALUES(TN_U8, 5, 0, 5, 1, 5), 4, 0, true, values, indices, &on_backend));
    assert_values(values, 5, 5, 5, 1);
    assert_values(indices, 0, 2, 4, 3);

    const tn_tensor *x = F32(0, -NAN, -0.0, INFINITY, NAN), *floats = zeros(TN_F32, SHAPE(4));
    assert_ok(tn_top_k(context, x, 4, -1, true, floats, indices, &on_backend));
    assert_values(indices, 1, 4, 3, 0);
    assert_ok(tn_top_k(context, x, 4, -1, false, floats, indices, &on_backend));
    assert_values(indices, 0, 2, 3, 1);

    const tn_tensor *lowest = all_of(TN_I64, SHAPE(5), -0x1p63);
    assert_ok(tn_top_k(context, lowest, 4, 0, true, zeros(TN_I64, SHAPE(4)), indices, &on_backend));
    assert_values(indices, 0, 1, 2, 3);
}

TEST(a_bad_index_leaves_the_data_alone) {
    const tn_tensor *data = all_of(TN_F32, SHAPE(2, 2), 5), *updates = F32(3, 4, 7);
    const tn_tensor *bad = FILLED(TN_I64, SHAPE(3, 2), 0, 1, 0, 1, 1, 2);
    assert_error(tn_scatter_nd(context, data, bad, updates, "min", data, &on_backend), TN_FAILED,
                 "indices holds 2 at position 5");
    assert_values(data, 5, 5, 5, 5);

    const tn_tensor *good = FILLED(TN_I64, SHAPE(3, 2), 0, 1, 0, 1, 1, 0);
    assert_ok(tn_scatter_nd(context, data, good, updates, "min", data, &on_backend));
    assert_values(data, 5, 3, 5, 5);
}

TEST(remainders_at_the_ends) {
    assert_values(RUN("mod", {VALUES(TN_I64, -0x1p63), VALUES(TN_I64, -1, 0, 3)}), 0, 0, 1);
    assert_values(RUN("mod", {VALUES(TN_I32, INT32_MIN), VALUES(TN_I32, -1, 3)}, {INT(fmod, 1)}), 0, -2);
    assert_values(RUN("mod", {F32(1, -1, INFINITY), F32(INFINITY)}), 1, INFINITY, NAN);
    assert_true(signbit(get(RUN("mod", {F32(6), F32(-3)}), 0)));
    assert_error(
        attempt(&(call){"mod", {VALUES(TN_I32, 1), VALUES(TN_I32, 0)}, {TEXT(zero_divisor, "error")}}, NULL),
        TN_FAILED, "division by zero");
}

TEST(resize_reads_only_its_taps) {
    const tn_tensor *x = FILLED(TN_F32, SHAPE(1, 1, 3), 1, INFINITY, 3);
    assert_values(
        RUN("resize", {x},
            {LIST(sizes, 5), TEXT(mode, "linear"), TEXT(coordinate_transformation_mode, "align_corners")}),
        1, INFINITY, INFINITY, INFINITY, 3);
    assert_values(RUN("resize", {x, F32(1)}, {TEXT(mode, "cubic")}), 1, INFINITY, 3);
    assert_shape(RUN("resize", {x, VALUES(TN_F64, 0.33333333)}), TN_F32, SHAPE(1, 1, 1));
    assert_shape(RUN("resize", {x, F32(0.3)}), TN_F32, SHAPE(1, 1, 0));
    assert_shape(RUN("resize", {zeros(TN_U8, SHAPE(2, 0, 3))}, {LIST(sizes, 4)}), TN_U8, SHAPE(2, 0, 4));
}

/* In f32, the last position rounds up to the length. */
TEST(exclude_outside_always_leaves_a_tap) {
    const tn_resize_axis axis = {.length = 3,
                                 .resized = 3 << 23,
                                 .scale = 0x1p23,
                                 .mode = TN_RESIZE_CUBIC,
                                 .coordinates = TN_ASYMMETRIC,
                                 .cubic_a = -0.75,
                                 .excludes_outside = true};
    const tn_resize_taps taps = tn_resize_taps_of(&axis, axis.resized - 1);
    assert_int_equal(taps.count, 1);
    assert_int_equal(taps.indices[0], 2);
    assert_same(taps.weights[0], 1);
}

#define assert_refused(status, message) assert_error(status, TN_INVALID_ARGUMENT, message)

TEST(bad_calls_on_8_bits) {
    const tn_tensor *x = zeros(TN_U8, SHAPE(1, 1, 3)), *w = zeros(TN_I8, SHAPE(2, 1, 3));
    const tn_tensor *y = zeros(TN_F32, SHAPE(1, 2, 1)), *one = F32(1), *pair = VALUES(TN_U8, 1, 2);
    assert_invalid("w is f32; it must be one of i8, u8", "conv_integer", {x, zeros(TN_F32, SHAPE(2, 1, 3))});
    assert_invalid("x_zero_point has shape [2]", "conv_integer", {x, w, pair});
    assert_invalid("w_zero_point is u8", "conv_integer", {x, w, NULL, pair});
    assert_invalid("y is i32; an activation", "conv_integer", {x, w}, {TEXT(activation, "relu")});
    assert_refused(convolve(x, w, (quantization){.scale = F32(1, 2, 3)}, y), "scale is [3]");
    assert_refused(convolve(x, w, (quantization){.bias = F32(1, 2)}, y), "a bias needs a scale");
    assert_refused(convolve(x, w, (quantization){.scale = one, .bias = VALUES(TN_I32, 1, 2)}, y),
                   "bias is i32");
    assert_refused(convolve(x, w, (quantization){.scale = one, .y_zero_point = pair}, y),
                   "y_zero_point has shape [2]");

    const tn_tensor *scale = zeros(TN_F32, SCALAR);
    assert_refused(tn_qlinear_add(context, x, one, NULL, x, scale, NULL, scale, NULL, x, NULL),
                   "a_scale is [1]; it must have rank 0");
    assert_refused(tn_qlinear_mul(context, x, scale, NULL, y, scale, NULL, scale, NULL, x, NULL), "b is f32");
    assert_refused(tn_qlinear_mul(context, x, scale, NULL, x, scale, NULL, scale, scale, x, NULL),
                   "c_zero_point is f32");
    assert_invalid("table is [2]; it must be [256]", "look_up", {x, pair});
    assert_invalid("table is f32", "look_up", {x, zeros(TN_F32, SHAPE(256))});
}

TEST(bad_calls_of_resize) {
    const tn_tensor *x = zeros(TN_F32, SHAPE(1, 1, 3));
    assert_invalid("either scales or sizes", "resize", {x});
    assert_invalid("either scales or sizes", "resize", {x, F32(2)}, {LIST(sizes, 6)});
    assert_invalid("sizes is [1, 1, 6]", "resize", {x}, {LIST(sizes, 1, 1, 6)});
    assert_invalid("scales is f32 [3]", "resize", {x, F32(1, 1, 2)});
    assert_invalid("scales is i64 [1]", "resize", {x, VALUES(TN_I64, 2)});
    assert_invalid("scales holds nan", "resize", {x, F32(NAN)});
    assert_invalid("scales holds 0", "resize", {x, F32(0)});
    assert_invalid("from 0 to 2^40", "resize", {x, F32(1e30)});
    assert_invalid("y would be [1, 1, -1]", "resize", {x}, {LIST(sizes, -1)});
    assert_invalid("axis 2 is empty", "resize", {zeros(TN_F32, SHAPE(1, 1, 0))}, {LIST(sizes, 1)});
    assert_invalid("mode is 'area'", "resize", {x, F32(2)}, {TEXT(mode, "area")});
    assert_invalid("cubic_coeff_a is 1", "resize", {x, F32(2)}, {REAL(cubic_coeff_a, 1)});
    assert_invalid("only the mode nearest", "resize", {zeros(TN_U8, SHAPE(1, 1, 3)), F32(2)},
                   {TEXT(mode, "linear")});
}

TEST(bad_calls_of_top_k_and_scatter_nd) {
    const tn_tensor *row = F32(1, 2), *index = VALUES(TN_I64, 0), *update = zeros(TN_F32, SCALAR);
    assert_invalid("it needs k", "top_k", {row});
    assert_invalid("k is 3; on axis 0 of [2] it must be from 0 to 2", "top_k", {row}, {INT(k, 3)});
    assert_invalid("k is -1", "top_k", {row, VALUES(TN_I32, -1)});
    assert_invalid("k has shape [2]", "top_k", {row, VALUES(TN_I64, 1, 1)});
    assert_invalid("axis -1 does not exist", "top_k", {update}, {INT(k, 1)});

    assert_invalid("both need rank 1 or more", "scatter_nd", {update, index, update});
    assert_invalid("indices is f32", "scatter_nd", {row, F32(0), update});
    assert_invalid("a length from 1 to 1", "scatter_nd", {row, VALUES(TN_I64, 0, 0), update});
    assert_invalid("updates is [2]", "scatter_nd", {row, index, row});
    assert_invalid("updates is i64", "scatter_nd", {row, index, zeros(TN_I64, SCALAR)});
    assert_invalid("reduction is 'mean'", "scatter_nd", {row, index, update}, {TEXT(reduction, "mean")});
}

/* The size in bytes of a sorted copy of the line would wrap to 0. */
TEST(a_line_too_long_to_sort) {
    tn_tensor line = *zeros(TN_U8, SHAPE(1));
    line.shape = (int64_t[]){1LL << 59};
    line.strides = (int64_t[]){0};
    const tn_options on_reference = {.size = sizeof on_reference, .backends = "cpu_ref"};
    assert_error(tn_top_k(context, &line, 1, 0, true, VALUES(TN_U8, 0), VALUES(TN_I64, 0), &on_reference),
                 TN_OUT_OF_MEMORY, "too long to sort");
}

/* x rises along both axes, so a window's maximum is its last tap within x. */
TEST(max_pool_over_large_windows) {
    enum { CHANNELS = 19, SIDE = 45, REACH = 3, PIXELS = SIDE * SIDE };
    tn_tensor *x = zeros(TN_F32, SHAPE(1, CHANNELS, SIDE, SIDE));
    for (int64_t i = 0; i < part_count(x); i++)
        set(x, i, (double)i);

    const tn_tensor *y = RUN("max_pool", {channels_last(x)},
                             {LIST(kernel_shape, 7, 7), LIST(pads, REACH, REACH, REACH, REACH)});
    for (int64_t i = 0; i < part_count(y); i++) {
        const int64_t row = i / SIDE % SIDE, column = i % SIDE, plane = i - i % PIXELS;
        const double in_plane =
            fmin((double)row + REACH, SIDE - 1) * SIDE + fmin((double)column + REACH, SIDE - 1);
        assert_same(get(y, i), (double)plane + in_plane);
    }
}

int main(void) {
    const struct CMUnitTest of_kernels[] = {
        CASE(each_filter_has_its_zero_point),    CASE(no_channels_give_the_bias),
        CASE(a_scale_may_be_nan_or_infinite),    CASE(equal_values_keep_their_order),
        CASE(a_bad_index_leaves_the_data_alone), CASE(remainders_at_the_ends),
        CASE(resize_reads_only_its_taps),        CASE(max_pool_over_large_windows),
    };
    const struct CMUnitTest of_core[] = {
        CASE(bad_calls_on_8_bits), CASE(bad_calls_of_resize), CASE(bad_calls_of_top_k_and_scatter_nd),
        CASE(a_line_too_long_to_sort), CASE(exclude_outside_always_leaves_a_tap)};
    return run_on_backends(of_kernels, COUNT_OF(of_kernels)) |
           run_once("the core", of_core, COUNT_OF(of_core));
}
