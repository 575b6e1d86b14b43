/* tn_verify, and the check library behind it. */
#include "support.h"

static tn_status verify(const call *what, const tn_tensor *result) {
    tn_request request = request_of(what, &result, 1);
    return tn_verify(context, &request);
}

static bool check_library_is_loaded(void) {
    return shell("grep -q libtenon-check /proc/$PPID/maps") == 0;
}

TEST(the_library_loads_only_when_something_is_checked) {
    call clip = {"clip", {VALUES(TN_F32, 1, 5)}, {INT(max, 2)}};
    tn_tensor *y = result_of(&clip);
    assert_false(check_library_is_loaded());
    assert_ok(verify(&clip, y));
    assert_true(check_library_is_loaded());
}

TEST(right_results_pass_and_wrong_ones_fail) {
    tn_tensor *x = uniform(TN_F32, SHAPE(5, 5), 4), transposed = *x;
    transposed.strides = (int64_t[]){1, 5};
    const call calls[] = {
        {"add", {x, &transposed}},
        {"clip", {x}, {REAL(min, 0), INT(max, 2)}},
        {"cumsum", {x}, {INT(axis, -1)}},
        {"eigvals", {x}},
        {"exp", {&transposed}},
        {"frame_grad", {x}, {INT(hop_length, 2)}},
        {"gaussian", {0}, {LIST(shape, 9), INT(seed, 3)}},
        {"matmul", {x, &transposed}},
        {"reduce_sum", {x, VALUES(TN_I64, 1)}},
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        tn_tensor *y = result_of(&calls[i]);
        assert_ok(verify(&calls[i], y));
        set(y, 2, get(y, 2) + 0.125);
        assert_error(verify(&calls[i], y), TN_FAILED, calls[i].op);
    }
}

TEST(the_operators_own_bound_applies) {
    call logarithm = {"log", {VALUES(TN_F32, 3)}}, sum = {"add", {VALUES(TN_F32, 1), VALUES(TN_F32, 2)}};
    assert_ok(verify(&logarithm, VALUES(TN_F32, nextafterf(logf(3), 9))));
    assert_error(verify(&sum, VALUES(TN_F32, nextafterf(3, 9))), TN_FAILED,
                 "c[0] is 3.0000002 (0x40400001), and should be 3 ");
}

TEST(what_cannot_be_verified_is_refused) {
    tn_tensor *x = VALUES(TN_F32, 1, 2), *y = VALUES(TN_F32, 1, 2);
    assert_error(verify(&(call){"abs", {x}}, x), TN_INVALID_ARGUMENT, "an output overlaps x");
    assert_error(verify(&(call){"abs", {x}}, VALUES(TN_F32, 1)), TN_INVALID_ARGUMENT,
                 "but the result is f32 [2]");
    assert_error(verify(&(call){"gaussian", {0}, {LIST(shape, 2)}}, y), TN_UNSUPPORTED,
                 "without the attribute seed");
    call not_finite = {"eigvals", {filled(TN_F32, SHAPE(1, 1), (double[]){NAN})}};
    assert_error(verify(&not_finite, VALUES(TN_C64, 0, 0)), TN_UNSUPPORTED, "the reference did not run");
    x->data = NULL;
    assert_error(verify(&(call){"abs", {x}}, y), TN_INVALID_ARGUMENT, "the data of x is NULL");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(the_library_loads_only_when_something_is_checked),
        CASE(right_results_pass_and_wrong_ones_fail),
        CASE(the_operators_own_bound_applies),
        CASE(what_cannot_be_verified_is_refused),
    };
    return run_once("verify", tests, COUNT_OF(tests));
}
