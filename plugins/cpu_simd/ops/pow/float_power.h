/* x^y on vectors, as exp(y ln |x|), with the special values of C's pow. A large result magnifies the
 * logarithm's error, so f32 is computed in f64, and f64 in double-double arithmetic. */
#ifndef CPU_SIMD_POW_FLOAT_POWER_H
#define CPU_SIMD_POW_FLOAT_POWER_H

#define REAL_BITS 64
#include "../../engine/real_math.h"
#include "../../engine/vec_convert.h"

/* The unevaluated sum high + low. */
typedef struct double_double {
    vf64 high, low;
} double_double;

ALWAYS_INLINE double_double two_product(vf64 a, vf64 b) {
    vf64 high = a * b;
    return (double_double){high, fma_f64(a, b, -high)};
}

/* Dekker's exact sum. It needs |a| >= |b|, or a = 0. */
ALWAYS_INLINE double_double fast_two_sum(vf64 a, vf64 b) {
    vf64 high = a + b;
    return (double_double){high, a - high + b};
}

/* ln x = e ln 2 + 2 s + 2 s^3 / 3 + 2 s^5 / 5 + ..., with s = f / (2 + f). The first two terms of the series
 * need double-double, and plain doubles do for the later terms. */
ALWAYS_INLINE double_double log_for_f64(log_parts x) {
    const double two_thirds = 2 / 3.0;
    const double two_thirds_low = 0x1.5555555555555p-55;

    /* s + s_low = f / (2 + f). */
    double_double divisor = fast_two_sum(vsplat(2), x.fraction);
    vf64 inverse = 1 / divisor.high;
    vf64 s = x.fraction * inverse;
    vf64 s_low = (fma_f64(-s, divisor.high, x.fraction) - s * divisor.low) * inverse;

    /* The second term, 2 s^3 / 3, and the later terms. */
    double_double square = two_product(s, s);
    double_double cube = two_product(square.high, s);
    double_double second = two_product(cube.high, vsplat(two_thirds));
    vf64 z = square.high;
    vf64 later_terms = cube.high * z *
                       HORNER(madd, z, 2 / 25.0, 2 / 23.0, 2 / 21.0, 2 / 19.0, 2 / 17.0, 2 / 15.0, 2 / 13.0,
                              2 / 11.0, 2 / 9.0, 2 / 7.0, 2 / 5.0);
    vf64 second_low = second.low + cube.high * two_thirds_low + madd(square.low, s, cube.low) * two_thirds;

    /* Add the high parts exactly, and then all the low parts. s_low is weighted by the series' slope. */
    double_double first_two = fast_two_sum(s + s, second.high);
    double_double total = fast_two_sum(x.exponent * LN2_HIGH_F64, first_two.high);
    vf64 low_sum = second_low + 2 * s_low * HORNER(madd, z, 1, 1, 1) + first_two.low + total.low +
                   x.exponent * LN2_LOW_F64;
    return fast_two_sum(total.high, low_sum + later_terms);
}

ALWAYS_INLINE double_double log_for_f32(log_parts x) {
    vf64 s = x.fraction / (2 + x.fraction);
    return (double_double){
        .high = madd(x.exponent, vsplat(M_LN2),
                     s * HORNER(madd, s * s, 2 / 11.0, 2 / 9.0, 2 / 7.0, 2 / 5.0, 2 / 3.0, 2))};
}

/* e^t = 2^n e^r. 2^n is applied as two normal factors, whose product can be subnormal or infinite. */
ALWAYS_INLINE vf64 exp_for_f64(double_double t) {
    const double underflows = -750, overflows = 715;
    vf64 high = vclamp(t.high, underflows, overflows);
    vf64 rounded = madd(high, vsplat(M_LOG2E), vsplat(ROUND_MAGIC));
    vf64 n = rounded - ROUND_MAGIC;
    vf64 r = madd(n, vsplat(-LN2_HIGH_F64), high) +
             madd(n, vsplat(-LN2_LOW_F64), only_where(high == t.high, t.low));

    vu64 biased = (vu64)rounded + 2L * EXPONENT_BIAS;
    vu64 half = biased >> 1;
    return exp_polynomial(r) * (vf64)(half << FRACTION_BITS) * (vf64)((biased - half) << FRACTION_BITS);
}

ALWAYS_INLINE vf64 exp_for_f32(vf64 t) {
    const double underflows_f32 = -110, overflows_f32 = 95;
    exp_parts parts = reduce_exp_argument(vclamp(t, underflows_f32, overflows_f32), 0, EXP_FAST);
    return parts.power *
           HORNER(madd, parts.r, 1 / 5040.0, 1 / 720.0, 1 / 120.0, 1 / 24.0, 1 / 6.0, 0.5, 1, 1);
}

/* For a positive, finite x. */
ALWAYS_INLINE vf64 positive_power(vf64 x, vf64 y, bool for_f64) {
    if (!for_f64)
        return exp_for_f32(y * log_for_f32(reduce_log_argument_f64(x, false)).high);

    double_double logarithm = log_for_f64(reduce_log_argument_f64(x, true));
    double_double t = two_product(y, logarithm.high);
    t.low = madd(y, logarithm.low, t.low);
    return exp_for_f64(t);
}

/* For abs_y >= 0. Adding 2^52 rounds away the fraction. */
ALWAYS_INLINE vi64 is_integer(vf64 abs_y) {
    return (abs_y >= 0x1p52) | (abs_y + 0x1p52 - 0x1p52 == abs_y);
}

/* Patches `result`, which is |x|^y and is right only where x is finite and not 0, and y is finite. */
static __attribute__((noinline)) vf64 with_special_values(vf64 result, vf64 x, vf64 y) {
    vf64 a = vabs(x);
    vf64 abs_y = vabs(y);

    /* A zero or infinite x, or an infinite y, gives 0 or infinity. */
    vi64 is_extreme = (a == 0) | (a == HUGE_VAL) | (abs_y == HUGE_VAL);
    result = SELECT(is_extreme, only_where((a > 1) == (y > 0), vsplat(HUGE_VAL)), result);

    /* A negative x keeps its sign under an odd power, and has no fractional power. */
    vi64 is_odd = is_integer(abs_y) & ~is_integer(abs_y / 2) & (abs_y >= 1);
    vi64 is_nan = (x != x) | (y != y) | ((x < 0) & (a < HUGE_VAL) & ~is_integer(abs_y));
    result = SELECT(is_nan, vsplat(NAN), xor_sign(result, sign_bit(x) & (vu64)is_odd));

    /* These cases give 1, even beside a NaN. */
    return SELECT((y == 0) | (x == 1) | ((a == 1) & (abs_y == HUGE_VAL)), vsplat(1), result);
}

ALWAYS_INLINE vf64 any_power(vf64 x, vf64 y, bool for_f64) {
    vf64 result = positive_power(vabs(x), y, for_f64);
    vi64 is_ordinary = (x > 0) & (x < HUGE_VAL) & (vabs(y) < HUGE_VAL);
    return any_bit((vu8)~is_ordinary) ? with_special_values(result, x, y) : result;
}

ALWAYS_INLINE vf32 power_f32(vf32 x, vf32 y) {
    vf64 halves[2];
    UNROLLED for (int high = 0; high < 2; high++) {
        halves[high] = any_power(widen_f32_half(x, high), widen_f32_half(y, high), false);
    }
    return narrow_f64((const char *)halves);
}

/* Double-double needs FMA, so the baseline calls libm. Signalling NaNs are quieted first, since libm's pow
 * gives its special values only for a quiet NaN. */
ALWAYS_INLINE vf64 power_f64(vf64 x, vf64 y) {
    return IF_AVX2(any_power(x, y, true),
                   BY_LANE(vf64, pow(isnan(x[i]) ? NAN : x[i], isnan(y[i]) ? NAN : y[i])));
}

#endif
