#include "support.h"

TEST(floats_change_only_their_sign) {
    FOR_EACH_DTYPE (dtype, TN_FLOATS, TN_COMPLEXES) {
        tn_tensor *x = VALUES(*dtype, 0, -0.0, 1.5, -INFINITY, NAN, 0x1p-24);
        assert_ok(tn_neg(context, x, x, &on_backend));
        assert_values(x, 0, 0, -1.5, INFINITY, NAN, -0x1p-24);
        assert_true(signbit(get(x, 0)));
        assert_false(signbit(get(x, 1)));
    }
}

TEST(integers_wrap) {
    assert_values(RUN("neg", {VALUES(TN_I8, -128, 127, 0)}), -128, -127, 0);
    assert_values(RUN("neg", {VALUES(TN_U8, 0, 1, 255)}), 0, 255, 1);
    assert_values(RUN("neg", {VALUES(TN_I32, -0x1p31, -5)}), -0x1p31, 5);
    assert_values(RUN("neg", {VALUES(TN_I64, -0x1p63, 0x1p40)}), -0x1p63, -0x1p40);
    assert_invalid("neg: x is bool", "neg", {VALUES(TN_BOOL, 1)});
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(floats_change_only_their_sign), CASE(integers_wrap)};
    return run_on_backends(tests, COUNT_OF(tests));
}
