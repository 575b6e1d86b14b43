/* <tenon/kernel/convert.h>, against the formats' definitions. */
#include "support.h"

static double decode(uint32_t bits, int fraction_bits) {
    int top = (1 << (15 - fraction_bits)) - 1, exponent = (int)(bits >> fraction_bits) & top;
    double fraction = bits & ((1U << fraction_bits) - 1), sign = bits >> 15 ? -1 : 1;
    if (exponent == top)
        return fraction ? NAN : sign * INFINITY;
    return sign * ldexp(fraction + (exponent ? 1 << fraction_bits : 0),
                        (exponent ? exponent : 1) - top / 2 - fraction_bits);
}

TEST(every_16_bit_value_widens_exactly) {
    for (uint32_t bits = 0; bits < 65536; bits++) {
        assert_same(tn_f16_to_f32((uint16_t)bits), decode(bits, 10));
        assert_same(tn_bf16_to_f32((uint16_t)bits), decode(bits, 7));
        assert_int_equal(signbit(tn_f16_to_f32((uint16_t)bits)) != 0, bits >> 15);
    }
}

static void check_rounding(uint16_t (*narrow)(double), int fraction_bits, double past_largest) {
    for (uint32_t bits = 0; isfinite(decode(bits, fraction_bits)); bits++) {
        double low = decode(bits, fraction_bits),
               tie = (low + fmin(decode(bits + 1, fraction_bits), past_largest)) / 2;
        assert_int_equal(narrow(low), bits);
        assert_int_equal(narrow(-low), bits | 0x8000);
        assert_int_equal(narrow(nextafter(tie, 0)), bits);
        assert_int_equal(narrow(tie), bits + bits % 2);
        assert_int_equal(narrow(nextafter(tie, INFINITY)), bits + 1);
    }
    assert_true(isnan(decode(narrow(NAN), fraction_bits)));
    assert_same(decode(narrow(1e300), fraction_bits), INFINITY);
    assert_int_equal(narrow(1e-300), 0);
}

TEST(doubles_round_once_at_every_tie) {
    check_rounding(tn_f64_to_f16, 10, 0x1p16);
    check_rounding(tn_f64_to_bf16, 7, 0x1p128);
}

TEST(a_nan_with_a_low_payload_stays_nan) {
    assert_true(isnan(tn_bf16_to_f32(tn_f32_to_bf16(tn_f32_from_bits(0x7f800001)))));
    assert_true(isnan(tn_f16_to_f32(tn_f32_to_f16(tn_f32_from_bits(0xff800001)))));
}

TEST(integers_round_once) {
    assert_same(tn_round_float(tn_i64_to_f64_odd((1LL << 60) + (1LL << 36) + 1), TN_F32), 0x1.000002p60);
    assert_same(tn_round_float(tn_i64_to_f64_odd(INT64_MIN), TN_BF16), -0x1p63);
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(every_16_bit_value_widens_exactly),
                                       CASE(doubles_round_once_at_every_tie),
                                       CASE(a_nan_with_a_low_payload_stays_nan), CASE(integers_round_once)};
    return run_once("convert", tests, COUNT_OF(tests));
}
