/* x^y on vectors, as exp(y ln |x|) with C's special values. A large result magnifies the logarithm's error,
 * so f32 works in f64, and f64 in pairs of f64. */
#ifndef CPU_SIMD_POW_FLOAT_POWER_H
#define CPU_SIMD_POW_FLOAT_POWER_H

#define REAL_BITS 64
#include "../../engine/real_math.h"
#include "../../engine/vec_convert.h"

/* A number is the sum of the two. */
typedef struct pair {
    vf64 high, low;
} pair;

ALWAYS_INLINE pair exact_product(vf64 a, vf64 b) {
    vf64 high = a * b;
    return (pair){high, fma_f64(a, b, -high)};
}

/* a must be the larger, or 0. */
ALWAYS_INLINE pair exact_sum(vf64 a, vf64 b) {
    vf64 high = a + b;
    return (pair){high, a - high + b};
}

/* With s = f / (2 + f), ln(1 + f) = 2 s + 2 s^3 / 3 + ... The first two terms need pairs. */
ALWAYS_INLINE pair precise_log(log_parts x) {
    const double two_thirds = 2 / 3.0, rest_of_two_thirds = 0x1.5555555555555p-55;
    pair divisor = exact_sum(all(2), x.fraction);
    vf64 inverse = 1 / divisor.high, s = x.fraction * inverse;
    vf64 s_low = (fma_f64(-s, divisor.high, x.fraction) - s * divisor.low) * inverse;
    pair square = exact_product(s, s), cube = exact_product(square.high, s),
         second = exact_product(cube.high, all(two_thirds));
    vf64 z = square.high;
    vf64 later = cube.high * z *
                 HORNER(madd, z, 2 / 25.0, 2 / 23.0, 2 / 21.0, 2 / 19.0, 2 / 17.0, 2 / 15.0, 2 / 13.0,
                        2 / 11.0, 2 / 9.0, 2 / 7.0, 2 / 5.0);
    vf64 second_low =
        second.low + cube.high * rest_of_two_thirds + madd(square.low, s, cube.low) * two_thirds;
    pair first_two = exact_sum(s + s, second.high),
         total = exact_sum(x.exponent * LN2_HIGH_F64, first_two.high);
    vf64 small = second_low + 2 * s_low * HORNER(madd, z, 1, 1, 1) + first_two.low + total.low +
                 x.exponent * LN2_LOW_F64;
    return exact_sum(total.high, small + later);
}

ALWAYS_INLINE pair short_log(log_parts x) {
    vf64 s = x.fraction / (2 + x.fraction);
    return (pair){.high = madd(x.exponent, all(M_LN2),
                               s * HORNER(madd, s * s, 2 / 11.0, 2 / 9.0, 2 / 7.0, 2 / 5.0, 2 / 3.0, 2))};
}

/* The power of two is applied in halves, which reach the subnormals and infinity. */
ALWAYS_INLINE vf64 precise_exp(pair t) {
    vf64 high = clamped(t.high, -750, 715), rounded = madd(high, all(M_LOG2E), all(ROUNDER)),
         n = rounded - ROUNDER;
    vf64 r =
        madd(n, all(-LN2_HIGH_F64), high) + madd(n, all(-LN2_LOW_F64), only_where(high == t.high, t.low));
    vu64 biased = (vu64)rounded + 2L * EXPONENT_BIAS, half = biased >> 1;
    return exp_near_zero(r) * (vf64)(half << FRACTION_BITS) * (vf64)((biased - half) << FRACTION_BITS);
}

ALWAYS_INLINE vf64 short_exp(vf64 t) {
    exp_parts parts = split_exp(clamped(t, -110, 95), 0, QUICK);
    return parts.power *
           HORNER(madd, parts.rest, 1 / 5040.0, 1 / 720.0, 1 / 120.0, 1 / 24.0, 1 / 6.0, 0.5, 1, 1);
}

/* For a positive, finite x. */
ALWAYS_INLINE vf64 positive_power(vf64 x, vf64 y, bool is_precise) {
    if (!is_precise)
        return short_exp(y * short_log(split_log_f64(x, false)).high);
    pair logarithm = precise_log(split_log_f64(x, true)), t = exact_product(y, logarithm.high);
    t.low = madd(y, logarithm.low, t.low);
    return precise_exp(t);
}

ALWAYS_INLINE vi64 is_whole(vf64 size) {
    return (size >= 0x1p52) | (size + 0x1p52 - 0x1p52 == size);
}

/* `result` is right for |x| where that is finite and not 0, and y is finite. */
static __attribute__((noinline)) vf64 with_special_values(vf64 result, vf64 x, vf64 y) {
    vf64 a = magnitude(x), size = magnitude(y);
    vi64 is_extreme = (a == 0) | (a == HUGE_VAL) | (size == HUGE_VAL);
    result = SELECT(is_extreme, only_where((a > 1) == (y > 0), all(HUGE_VAL)), result);
    vi64 is_odd = is_whole(size) & ~is_whole(size / 2) & (size >= 1);
    vi64 has_no_value = (x != x) | (y != y) | ((x < 0) & (a < HUGE_VAL) & ~is_whole(size));
    result = SELECT(has_no_value, all(NAN), with_sign(result, sign_bit(x) & (vu64)is_odd));
    return SELECT((y == 0) | (x == 1) | ((a == 1) & (size == HUGE_VAL)), all(1), result);
}

ALWAYS_INLINE vf64 any_power(vf64 x, vf64 y, bool is_precise) {
    vf64 result = positive_power(magnitude(x), y, is_precise);
    vi64 is_ordinary = (x > 0) & (x < HUGE_VAL) & (magnitude(y) < HUGE_VAL);
    return any_bit((vu8)~is_ordinary) ? with_special_values(result, x, y) : result;
}

ALWAYS_INLINE vf32 power_f32(vf32 x, vf32 y) {
    vf64 halves[2];
    UNROLLED for (int high = 0; high < 2; high++) {
        halves[high] = any_power(widen_f32_half(x, high), widen_f32_half(y, high), false);
    }
    return narrow_f64((const char *)halves);
}

/* Pairs need fused multiply-adds. C's pow has its special values only for a quiet NaN. */
ALWAYS_INLINE vf64 power_f64(vf64 x, vf64 y) {
    return IF_AVX2(any_power(x, y, true),
                   BY_LANE(vf64, pow(isnan(x[i]) ? NAN : x[i], isnan(y[i]) ? NAN : y[i])));
}

#endif
