/* The exponential, and the activations that are built on it. Each polynomial is a minimax fit on the range
 * that its comment gives. */
#ifndef CPU_SIMD_REAL_MATH_H
#define CPU_SIMD_REAL_MATH_H

#include "real.h"
#include "vec_log.h"

/* Adding this leaves a value's nearest whole number in the lowest bits. */
#define ROUNDER BY_PRECISION(0x1.8p23F, 0x1.8p52)

/* e^x 2^shift = power e^rest, with |rest| at most ln 2 / 2. */
typedef struct exp_parts {
    vreal power, rest;
} exp_parts;

/* A QUICK rest is off by a twentieth of x's last place, which does no harm where x was itself rounded. */
typedef enum exp_care { QUICK, EXACT } exp_care;

/* The power must be within the exponent's range. At its lower end it is 0, and at its upper end infinity. */
ALWAYS_INLINE exp_parts split_exp(vreal x, int shift, exp_care care) {
    const vreal rounder = all(ROUNDER + EXPONENT_BIAS + (real)shift);
    vreal rounded = madd(x, all(M_LOG2E), rounder), n = rounded - rounder;
    exp_parts parts = {.power = (vreal)((vbits)rounded << FRACTION_BITS)};
    if (IF_AVX2(care == QUICK, ((void)care, false)))
        parts.rest = madd(n, all(-M_LN2), x);
    else
        parts.rest = madd(n, all(-BY_PRECISION(LN2_LOW_F32, LN2_LOW_F64)),
                          madd(n, all(-BY_PRECISION(LN2_HIGH_F32, LN2_HIGH_F64)), x));
    return parts;
}

/* (e^r - 1 - r) / r^2, for |r| up to ln 2 / 2. */
ALWAYS_INLINE vreal exp_tail(vreal r) {
#if REAL_BITS == 32
    return HORNER(madd, r, 1.3882515e-03F, 8.3665205e-03F, 4.16672e-02F, 1.6666543e-01F, 4.9999997e-01F);
#else
    return HORNER(madd, r, 2.087532689677608e-09, 2.510897924814156e-08, 2.755740265324948e-07,
                  2.755724437307397e-06, 2.4801587172525444e-05, 0.00019841269885967117,
                  0.0013888888888962379, 0.008333333333321691, 0.04166666666666651, 0.16666666666666677, 0.5);
#endif
}

/* e^r on the same range. */
ALWAYS_INLINE vreal exp_near_zero(vreal r) {
#if REAL_BITS == 32
    return HORNER(madd, r, 8.290301e-03F, 4.189798e-02F, 1.6667637e-01F, 4.999915e-01F, 9.999997e-01F, 1);
#else
    return madd(madd(exp_tail(r), r, all(1)), r, all(1));
#endif
}

/* e^x 2^shift for an x of at most 0. What would not be normal is 0. */
ALWAYS_INLINE vreal exp_of_negative(vreal x, int shift) {
    exp_parts parts = split_exp(larger(all(-M_LN2 * (EXPONENT_BIAS + shift)), x), shift, QUICK);
    return parts.power * exp_near_zero(parts.rest);
}

/* For |x| up to 80. */
ALWAYS_INLINE vreal exp_minus_one(vreal x) {
    exp_parts parts = split_exp(x, 0, QUICK);
    vreal r = parts.rest;
    return madd(parts.power, madd(r * r, exp_tail(r), r), parts.power - 1);
}

/* Above and below the line are scaled down alike, so that a subnormal result does not overflow on its way. */
ALWAYS_INLINE vreal sigmoid(vreal x) {
    const vreal one = all(BY_PRECISION(0x1p-32, 0x1p-64));
    exp_parts parts = split_exp(-clamped(x, BY_PRECISION(-110, -750), 40), -REAL_BITS, EXACT);
    return one / madd(parts.power, exp_near_zero(parts.rest), one);
}

ALWAYS_INLINE vreal hyperbolic_tangent(vreal x) {
    vreal a = smaller(all(20), magnitude(x)), t = exp_minus_one(a + a);
    return with_sign(t / (t + 2), sign_bit(x));
}

/* From here on, erf is 1. */
enum { ERF_END = BY_PRECISION(4, 6) };

/* ln erfc(a), for a from 0 to ERF_END. It is only as accurate as erf needs. */
ALWAYS_INLINE vreal log_erfc(vreal a) {
#if REAL_BITS == 32
    return a * HORNER(madd, a, 7.73091e-06F, -1.0536285e-04F, 5.9390295e-04F, -1.6048229e-03F,
                      1.07251355e-04F, 1.9176796e-02F, -1.0278282e-01F, -6.36619e-01F, -1.1283792e+00F);
#else
    return a * HORNER(madd, a, -3.2888781197820557e-15, 1.3915735359970183e-13, -2.5941465975501356e-12,
                      2.7165859265142518e-11, -1.5901760872051567e-10, 2.5155954461768213e-10,
                      4.36270579969298e-09, -4.749235358559292e-08, 2.7234615243568055e-07,
                      -1.0474890202905227e-06, 2.7306326219166106e-06, -3.931745536389348e-06,
                      -2.4458241645005096e-06, 2.9065153449778834e-05, -6.414449162836791e-05,
                      -2.6016474552475366e-05, 0.0005901655590780747, -0.0016962145361420682,
                      0.00020919579502730556, 0.019128446914942244, -0.1027726032979172, -0.636619772367649,
                      -1.1283791670955123);
#endif
}

ALWAYS_INLINE vreal error_function(vreal x) {
    return with_sign(magnitude(exp_minus_one(log_erfc(smaller(all(ERF_END), magnitude(x))))), sign_bit(x));
}

ALWAYS_INLINE vreal relu(vreal x) {
    return only_where(~(x <= 0), x);
}

/* max(x, 0) - a P(-a), where a is |x| and P is the normal distribution function. */
ALWAYS_INLINE vreal gelu(vreal x) {
#if REAL_BITS == 32
    /* The first polynomial is log2 P(-a), for a up to 6. It then goes on falling, to -127 at the clamp, where
     * the power is 0. The second is 2^r. */
    const vreal rounder = all(ROUNDER + EXPONENT_BIAS);
    vreal a = smaller(all(10.35), magnitude(x));
    vreal exponent = HORNER(madd, a, -2.1264752e-06F, 3.201839e-05F, -1.5628384e-04F, -1.9756687e-04F,
                            7.1283383e-03F, -5.2531783e-02F, -4.5919937e-01F, -1.1511059e+00F, -1);
    vreal rounded = exponent + rounder, r = exponent - (rounded - rounder);
    vreal power = (vreal)((vbits)rounded << FRACTION_BITS);
    vreal rest =
        HORNER(madd, r, 1.3264719e-03F, 9.671513e-03F, 5.550734e-02F, 2.4022242e-01F, 6.93147e-01F, 1);
    return madd(-(a * power), rest, larger(all(0), x));
#else
    vreal a = smaller(all(ERF_END * M_SQRT2), magnitude(x));
    vreal tail = a * exp_of_negative(log_erfc(a * M_SQRT1_2), -1);
    return larger(all(0), x) - only_where(a < ERF_END * M_SQRT2, tail);
#endif
}

/* x times the sigmoid of 2u. Far below 0, the power is infinite. */
ALWAYS_INLINE vreal gelu_by_tanh(vreal x) {
    const double factor = -2 * M_2_SQRTPI * M_SQRT1_2;
    x = larger(all(-30), x);
    vreal exponent = x * madd(x * x, all(0.044715 * factor), all(factor));
    exp_parts parts = split_exp(clamped(exponent, -40, M_LN2 * (EXPONENT_BIAS + 1)), 0, QUICK);
    return x / madd(parts.power, exp_near_zero(parts.rest), all(1));
}

ALWAYS_INLINE vreal activate(int activation, vreal x) {
    switch (activation) {
    case TN_ACTIVATION_RELU:
        return relu(x);
    case TN_ACTIVATION_GELU:
        return gelu(x);
    case TN_ACTIVATION_GELU_TANH:
        return gelu_by_tanh(x);
    default:
        return x;
    }
}

#endif
