#include "support.h"

TEST(the_two_axes_differ_on_one_dimension) {
    tn_tensor *x = VALUES(TN_I32, 0, 1, 2, 3, 4, 5, 6, 7);
    tn_tensor *last = RUN("frame", {x}, {INT(frame_length, 4), INT(hop_length, 2)});
    assert_shape(last, TN_I32, SHAPE(4, 3));
    assert_values(last, 0, 2, 4, 1, 3, 5, 2, 4, 6, 3, 5, 7);
    tn_tensor *first = zeros(TN_I32, SHAPE(3, 4));
    assert_ok(tn_frame(context, x, 4, 2, 0, first, &on_backend));
    assert_values(first, 0, 1, 2, 3, 2, 3, 4, 5, 4, 5, 6, 7);
}

/* L = 50 and H = 15 on 150 samples give 7 frames. */
static void check_paddle_case(tn_dtype dtype, shape of, int axis) {
    tn_tensor *x = uniform(dtype, of, 100);
    tn_tensor *y = RUN("frame", {x}, {INT(frame_length, 50), INT(hop_length, 15), INT(axis, axis)});
    int64_t parts = part_count(x) / tn_tensor_count(x), rest = tn_tensor_count(x) / 150;
    tn_tensor *dy = uniform(dtype, SHAPE(tn_tensor_count(y)), 1);
    dy->rank = y->rank;
    dy->shape = y->shape;
    double *sums = keep((size_t)part_count(x) * sizeof *sums);
    for (int64_t f = 0; f < 7; f++)
        for (int64_t i = 0; i < rest * 50 * parts; i++) {
            int64_t part = i % parts, l = i / parts % 50, r = i / parts / 50, n = f * 15 + l;
            int64_t from = (axis ? r * 150 + n : n * rest + r) * parts + part;
            int64_t to = (axis ? (r * 50 + l) * 7 + f : (f * 50 + l) * rest + r) * parts + part;
            assert_same(get(y, to), get(x, from));
            sums[from] =
                tn_dtype_real(dtype) == TN_F64 ? sums[from] + get(dy, to) : (float)(sums[from] + get(dy, to));
        }
    if (!tn_dtype_is_float(tn_dtype_real(dtype)))
        return;
    tn_tensor *dx = zeros(dtype, of);
    assert_ok(tn_frame_grad(context, dy, 15, axis, dx, &on_backend));
    for (int64_t i = 0; i < part_count(dx); i++)
        assert_same(get(dx, i), tn_round_float(sums[i], tn_dtype_real(dtype)));
}

TEST(paddles_cases_with_gradients) {
    FOR_EACH_DTYPE (dtype, TN_BOOL, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES) {
        check_paddle_case(*dtype, SHAPE(150), -1);
        check_paddle_case(*dtype, SHAPE(150), 0);
        check_paddle_case(*dtype, SHAPE(8, 150), -1);
        check_paddle_case(*dtype, SHAPE(4, 2, 150), -1);
        check_paddle_case(*dtype, SHAPE(150, 8), 0);
        check_paddle_case(*dtype, SHAPE(150, 4, 2), 0);
    }
}

TEST(a_hop_may_exceed_the_frame) {
    tn_tensor *y = RUN("frame", {VALUES(TN_F32, 1, 2, 3, 4, 5, 6)},
                       {INT(frame_length, 2), INT(hop_length, 3), INT(axis, 0)});
    assert_values(y, 1, 2, 4, 5);
    assert_values(RUN("frame_grad", {y}, {INT(hop_length, 3), INT(axis, 0)}), 1, 2, 0, 4, 5);
    assert_values(RUN("frame_grad", {y}, {INT(hop_length, 3), INT(axis, 0), INT(length, 7)}), 1, 2, 0, 4, 5,
                  0, 0);
    y = RUN("frame", {VALUES(TN_F32, 1, 2, 3)}, {INT(frame_length, 2), INT(hop_length, INT64_MAX)});
    assert_values(RUN("frame_grad", {y}, {INT(hop_length, INT64_MAX), INT(length, 4)}), 1, 2, 0, 0);
}

TEST(sums_go_in_rising_frame_order_from_plus_zero) {
    tn_tensor *dy = filled(TN_F32, SHAPE(3, 3), (double[]){-0.0, 0, 1e8, 0, -1e8, 0, 1, 0, 0});
    tn_tensor *dx = RUN("frame_grad", {dy}, {INT(hop_length, 1), INT(axis, 0)});
    assert_values(dx, 0, 0, 1, 0, 0);
    assert_false(signbit(get(dx, 0)));
    dy = filled(TN_F16, SHAPE(3, 3), (double[]){0, 0, 2048, 0, 1, 0, 1, 0, 0});
    assert_values(RUN("frame_grad", {dy}, {INT(hop_length, 1), INT(axis, 0)}), 0, 0, 2050, 0, 0);
}

TEST(other_dimensions_may_be_empty) {
    assert_shape(RUN("frame", {zeros(TN_F32, SHAPE(0, 9))}, {INT(frame_length, 3), INT(hop_length, 2)}),
                 TN_F32, SHAPE(0, 3, 4));
    assert_shape(RUN("frame_grad", {zeros(TN_F32, SHAPE(0, 3, 4))}, {INT(hop_length, 2)}), TN_F32,
                 SHAPE(0, 9));
}

TEST(errors) {
    tn_tensor *x = zeros(TN_F32, SHAPE(2, 9));
    assert_invalid("rank 0", "frame", {zeros(TN_F32, SCALAR)}, {INT(frame_length, 1), INT(hop_length, 1)});
    assert_invalid("frame_length is 0", "frame", {x}, {INT(frame_length, 0), INT(hop_length, 1)});
    assert_invalid("hop_length is 0", "frame", {x}, {INT(frame_length, 1), INT(hop_length, 0)});
    assert_invalid("only 9 samples", "frame", {x}, {INT(frame_length, 10), INT(hop_length, 1)});
    assert_invalid("axis is 1", "frame", {x}, {INT(frame_length, 1), INT(hop_length, 1), INT(axis, 1)});
    assert_invalid("hop_length is required", "frame", {x}, {INT(frame_length, 1)});
    assert_invalid("rank 1", "frame_grad", {zeros(TN_F32, SHAPE(9))}, {INT(hop_length, 1)});
    assert_invalid("no frames", "frame_grad", {zeros(TN_F32, SHAPE(2, 0))}, {INT(hop_length, 1)});
    assert_invalid("empty frames", "frame_grad", {zeros(TN_F32, SHAPE(0, 2))}, {INT(hop_length, 1)});
    assert_invalid("hop_length is -1", "frame_grad", {x}, {INT(hop_length, -1)});
    assert_invalid("axis is -2", "frame_grad", {x}, {INT(hop_length, 1), INT(axis, -2)});
    assert_invalid("from 26 to 28", "frame_grad", {x}, {INT(hop_length, 3), INT(length, 29)});
    assert_invalid("from 26 to 28", "frame_grad", {x}, {INT(hop_length, 3), INT(length, 25)});
    assert_invalid("overflow", "frame_grad", {x}, {INT(hop_length, INT64_MAX)});
    assert_invalid("dy is i32", "frame_grad", {zeros(TN_I32, SHAPE(2, 2))}, {INT(hop_length, 1)});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(the_two_axes_differ_on_one_dimension), CASE(paddles_cases_with_gradients),
        CASE(a_hop_may_exceed_the_frame),           CASE(sums_go_in_rising_frame_order_from_plus_zero),
        CASE(other_dimensions_may_be_empty),        CASE(errors),
    };
    return run_on_backends(tests, COUNT_OF(tests));
}
