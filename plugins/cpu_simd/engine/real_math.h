/* The exponential on vectors, and the activations that are built on it. Each polynomial is a minimax fit on
 * the range that its comment gives. */
#ifndef CPU_SIMD_REAL_MATH_H
#define CPU_SIMD_REAL_MATH_H

#include "real.h"
#include "vec_log.h"

#define ROUND_MAGIC BY_PRECISION(ROUND_MAGIC_F32, ROUND_MAGIC_F64)

/* e^x 2^shift = power e^r, where `power` is a power of two and |r| is at most ln 2 / 2. */
typedef struct exp_parts {
    vreal power, r;
} exp_parts;

typedef enum exp_accuracy {
    EXP_FAST,    /* With FMA, ln 2 is not split. r is then off by a twentieth of x's ulp. */
    EXP_ACCURATE /* ln 2 is split in two, after Cody and Waite. */
} exp_accuracy;

/* Range reduction: n = round(x / ln 2), r = x - n ln 2, and power = 2^(n + shift). The biased exponent of
 * `power` must fit its field. The lowest exponent gives 0, and the highest gives infinity. */
ALWAYS_INLINE exp_parts reduce_exp_argument(vreal x, int shift, exp_accuracy accuracy) {
    /* Rounding leaves the biased exponent in the low bits, ready to shift into place. */
    const vreal magic = vsplat(ROUND_MAGIC + EXPONENT_BIAS + (real)shift);
    vreal rounded = madd(x, vsplat(M_LOG2E), magic);
    vreal n = rounded - magic;
    exp_parts parts = {.power = (vreal)((vbits)rounded << FRACTION_BITS)};

    if (IF_AVX2(accuracy == EXP_FAST, ((void)accuracy, false)))
        parts.r = madd(n, vsplat(-M_LN2), x);
    else
        parts.r = madd(n, vsplat(-BY_PRECISION(LN2_LOW_F32, LN2_LOW_F64)),
                       madd(n, vsplat(-BY_PRECISION(LN2_HIGH_F32, LN2_HIGH_F64)), x));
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

/* e^r, for |r| up to ln 2 / 2. */
ALWAYS_INLINE vreal exp_polynomial(vreal r) {
#if REAL_BITS == 32
    return HORNER(madd, r, 8.290301e-03F, 4.189798e-02F, 1.6667637e-01F, 4.999915e-01F, 9.999997e-01F, 1);
#else
    return madd(madd(exp_tail(r), r, vsplat(1)), r, vsplat(1));
#endif
}

/* e^x 2^shift, for x <= 0. A result that would be subnormal is flushed to 0. */
ALWAYS_INLINE vreal exp_of_negative(vreal x, int shift) {
    exp_parts parts = reduce_exp_argument(vmax(vsplat(-M_LN2 * (EXPONENT_BIAS + shift)), x), shift, EXP_FAST);
    return parts.power * exp_polynomial(parts.r);
}

/* e^x - 1 = power (e^r - 1) + (power - 1), for |x| up to 80. */
ALWAYS_INLINE vreal vexpm1(vreal x) {
    exp_parts parts = reduce_exp_argument(x, 0, EXP_FAST);
    vreal r = parts.r;
    return madd(parts.power, madd(r * r, exp_tail(r), r), parts.power - 1);
}

/* 1 / (1 + e^-x). Numerator and denominator are both scaled by 2^-REAL_BITS, so that e^-x does not overflow
 * where the result is subnormal. */
ALWAYS_INLINE vreal sigmoid(vreal x) {
    const double rounds_to_0 = BY_PRECISION(-110, -750);
    const double rounds_to_1 = 40;
    const vreal one = vsplat(BY_PRECISION(0x1p-32, 0x1p-64));
    exp_parts parts = reduce_exp_argument(-vclamp(x, rounds_to_0, rounds_to_1), -REAL_BITS, EXP_ACCURATE);
    return one / madd(parts.power, exp_polynomial(parts.r), one);
}

/* tanh |x| = t / (t + 2), with t = e^(2 |x|) - 1. */
ALWAYS_INLINE vreal vtanh(vreal x) {
    const double rounds_to_1 = 20;
    vreal a = vmin(vsplat(rounds_to_1), vabs(x));
    vreal t = vexpm1(a + a);
    return xor_sign(t / (t + 2), sign_bit(x));
}

/* erf rounds to 1 from this argument on. */
enum { ERF_END = BY_PRECISION(4, 6) };

/* ln erfc(a), for a from 0 to ERF_END. The fit is only as accurate as erf needs. */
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

/* erf |x| = 1 - e^(ln erfc |x|). */
ALWAYS_INLINE vreal verf(vreal x) {
    return xor_sign(vabs(vexpm1(log_erfc(vmin(vsplat(ERF_END), vabs(x))))), sign_bit(x));
}

/* NaN passes through, and -0 becomes +0. */
ALWAYS_INLINE vreal relu(vreal x) {
    return only_where(~(x <= 0), x);
}

/* x P(x) = max(x, 0) - a P(-a), where a = |x| and P is the standard normal CDF. */
ALWAYS_INLINE vreal gelu(vreal x) {
#if REAL_BITS == 32
    /* `exponent` is log2 P(-a), fitted for a up to 6. Beyond that the polynomial keeps falling, and reaches
     * -127 at max_a, where `power` is 0. */
    const double max_a = 10.35;
    const vreal magic = vsplat(ROUND_MAGIC + EXPONENT_BIAS);
    vreal a = vmin(vsplat(max_a), vabs(x));
    vreal exponent = HORNER(madd, a, -2.1264752e-06F, 3.201839e-05F, -1.5628384e-04F, -1.9756687e-04F,
                            7.1283383e-03F, -5.2531783e-02F, -4.5919937e-01F, -1.1511059e+00F, -1);

    /* 2^exponent = power 2^r, with |r| at most 1/2. */
    vreal rounded = exponent + magic;
    vreal r = exponent - (rounded - magic);
    vreal power = (vreal)((vbits)rounded << FRACTION_BITS);
    vreal exp2_r =
        HORNER(madd, r, 1.3264719e-03F, 9.671513e-03F, 5.550734e-02F, 2.4022242e-01F, 6.93147e-01F, 1);
    return madd(-(a * power), exp2_r, vmax(vsplat(0), x));
#else
    /* P(-a) = erfc(a / sqrt 2) / 2. */
    vreal a = vmin(vsplat(ERF_END * M_SQRT2), vabs(x));
    vreal tail = a * exp_of_negative(log_erfc(a * M_SQRT1_2), -1);
    return vmax(vsplat(0), x) - only_where(a < ERF_END * M_SQRT2, tail);
#endif
}

/* The tanh approximation: x (1 + tanh u) / 2 = x / (1 + e^(-2 u)), with u = sqrt(2 / pi) (x + 0.044715 x^3).
 * For a very negative x, e^(-2 u) is infinite and the result is -0. */
ALWAYS_INLINE vreal gelu_tanh(vreal x) {
    const double factor = -2 * M_2_SQRTPI * M_SQRT1_2;
    x = vmax(vsplat(-30), x); /* Keeps x finite, so that x / infinity is not NaN. */
    vreal exponent = x * madd(x * x, vsplat(0.044715 * factor), vsplat(factor));
    exp_parts parts = reduce_exp_argument(vclamp(exponent, -40, M_LN2 * (EXPONENT_BIAS + 1)), 0, EXP_FAST);
    return x / madd(parts.power, exp_polynomial(parts.r), vsplat(1));
}

/* In both, the lower limit keeps -infinity from meeting a factor of 0. */
ALWAYS_INLINE vreal silu(vreal x) {
    return vmax(vsplat(-REAL_MAX), x) * sigmoid(x);
}

ALWAYS_INLINE vreal hard_swish(vreal x) {
    return vmax(vsplat(-3), x) * (vclamp(x + 3, 0, 6) * vsplat(1.0 / 6));
}

/* Any activation but clip, which has bounds. */
ALWAYS_INLINE vreal activate(int activation, vreal x) {
    switch (activation) {
    case TN_ACTIVATION_RELU:
        return relu(x);
    case TN_ACTIVATION_GELU:
        return gelu(x);
    case TN_ACTIVATION_GELU_TANH:
        return gelu_tanh(x);
    case TN_ACTIVATION_SILU:
        return silu(x);
    case TN_ACTIVATION_HARD_SWISH:
        return hard_swish(x);
    default:
        return x;
    }
}

#endif
