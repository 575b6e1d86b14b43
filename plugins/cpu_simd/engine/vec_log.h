/* The natural logarithm on vectors:
 *
 *     x = 2^e (1 + f), with 1 + f between sqrt(1/2) and sqrt(2)
 *     ln x = e ln 2 + 2 atanh(s), with s = f / (2 + f)
 *     2 atanh(s) = f - s (f - 2 s^2 / 3 - 2 s^4 / 5 - ...)
 *
 * The Taylor series is cut where the next term is below a tenth of an ulp. */
#ifndef CPU_SIMD_VEC_LOG_H
#define CPU_SIMD_VEC_LOG_H

#include <float.h>

#include "vec.h"

/* Cody and Waite's split of ln 2. The high part has so few bits that its product with an exponent is
 * exact. */
#define LN2_HIGH_F32 0x1.62e4p-1F
#define LN2_LOW_F32 0x1.7f7d1cp-20F
#define LN2_HIGH_F64 0x1.62e42fee00000p-1
#define LN2_LOW_F64 0x1.a39ef35793c76p-33

#define BITS_OF_SQRT_HALF_F32 0x3f3504f3
#define BITS_OF_SQRT_HALF_F64 0x3fe6a09e667f3bcd

ALWAYS_INLINE vf32 log_f32(vf32 x) {
    /* Range reduction. A subnormal is first scaled by 2^24. */
    vi32 subnormal = x < FLT_MIN;
    vu32 bits = (vu32)SELECT(subnormal, x * 0x1p24F, x);
    vi32 exponent = (vi32)(bits - BITS_OF_SQRT_HALF_F32) >> F32_FRACTION_BITS;
    vf32 f = (vf32)(bits - ((vu32)exponent << F32_FRACTION_BITS)) - 1.0F;
    vf32 e = __builtin_convertvector(exponent - (subnormal & 24), vf32);

    vf32 s = f / (2.0F + f);
    vf32 z = s * s;
    vf32 series = z * HORNER(madd_f32, z, 2 / 9.0F, 2 / 7.0F, 2 / 5.0F, 2 / 3.0F);
    vf32 result = madd_f32(e, SPLAT(vf32, LN2_HIGH_F32), f + madd_f32(s, series - f, e * LN2_LOW_F32));

    /* Special values: infinity, zero, a negative x and NaN. */
    vf32 if_positive = SELECT(x < INFINITY, result, x);
    vf32 otherwise = SELECT(x == 0, SPLAT(vf32, -INFINITY), SPLAT(vf32, NAN));
    return SELECT(x > 0, if_positive, otherwise);
}

/* x = 2^exponent (1 + fraction): e and f in the formula above. */
typedef struct log_parts {
    vf64 exponent, fraction;
} log_parts;

ALWAYS_INLINE log_parts reduce_log_argument_f64(vf64 x, bool may_be_subnormal) {
    /* The exponent is kept positive by a bias, since AVX2 has no arithmetic shift of 64-bit lanes. */
    enum { BIAS = 1024 };
    const uint64_t offset = ((uint64_t)BIAS << F64_FRACTION_BITS) - BITS_OF_SQRT_HALF_F64;

    /* A subnormal is first scaled by 2^54. */
    vi64 subnormal = may_be_subnormal ? x < DBL_MIN : (vi64){0};
    vu64 bits = (vu64)SELECT(subnormal, x * 0x1p54, x);
    vu64 biased = (bits + offset) >> F64_FRACTION_BITS;

    vf64 bias = SELECT(subnormal, SPLAT(vf64, 0x1p52 + BIAS + 54), SPLAT(vf64, 0x1p52 + BIAS));
    return (log_parts){.exponent = (vf64)(biased | BITS_OF_2P52) - bias,
                       .fraction = (vf64)(bits - ((biased - BIAS) << F64_FRACTION_BITS)) - 1.0};
}

ALWAYS_INLINE vf64 log_f64(vf64 x) {
    log_parts parts = reduce_log_argument_f64(x, true);
    vf64 e = parts.exponent;
    vf64 f = parts.fraction;

    vf64 s = f / (2.0 + f);
    vf64 z = s * s;
    vf64 series = z * HORNER(madd_f64, z, 2 / 21.0, 2 / 19.0, 2 / 17.0, 2 / 15.0, 2 / 13.0, 2 / 11.0, 2 / 9.0,
                             2 / 7.0, 2 / 5.0, 2 / 3.0);
    vf64 result = madd_f64(e, SPLAT(vf64, LN2_HIGH_F64), f + madd_f64(s, series - f, e * LN2_LOW_F64));

    /* Special values: infinity, zero, a negative x and NaN. */
    vf64 if_positive = SELECT(x < HUGE_VAL, result, x);
    vf64 otherwise = SELECT(x == 0, SPLAT(vf64, -HUGE_VAL), SPLAT(vf64, (double)NAN));
    return SELECT(x > 0, if_positive, otherwise);
}

#endif
