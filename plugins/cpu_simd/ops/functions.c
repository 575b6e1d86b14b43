/* sqrt, exp and log. The series are Taylor's, cut where the next term is below a tenth of the last place. */
#include <float.h>

#include "../engine/map.h"
#include "../engine/vec_convert.h"

/* ln 2 in two parts. The first has few enough bits that its product with an exponent is exact. */
#define LN2_HIGH_F32 0x1.62e4p-1F
#define LN2_LOW_F32 0x1.7f7d1cp-20F
#define LN2_HIGH_F64 0x1.62e42fee00000p-1
#define LN2_LOW_F64 0x1.a39ef35793c76p-33

/* x = n ln 2 + r. The power of two is applied in halves, which reach the subnormals and infinity. */
ALWAYS_INLINE vf32 exp_f32(vf32 x) {
    x = min_f32(SPLAT(vf32, 89.0F), max_f32(SPLAT(vf32, -104.0F), x));
    vf32 shifted = madd_f32(x, SPLAT(vf32, (float)M_LOG2E), SPLAT(vf32, 0x1.8p23F));
    vf32 n = shifted - 0x1.8p23F;
    vf32 r = madd_f32(n, SPLAT(vf32, -LN2_LOW_F32), madd_f32(n, SPLAT(vf32, -LN2_HIGH_F32), x));
    vf32 power = HORNER(madd_f32, r, 1 / 5040.0F, 1 / 720.0F, 1 / 120.0F, 1 / 24.0F, 1 / 6.0F, 0.5F, 1, 1);
#if VECTOR_BYTES == 64
    return _mm512_scalef_ps(power, n);
#else
    vu32 biased = (vu32)shifted + 254;
    vu32 half = biased >> 1;
    return power * (vf32)(half << 23) * (vf32)((biased - half) << 23);
#endif
}

ALWAYS_INLINE vf64 exp_f64(vf64 x) {
    x = min_f64(SPLAT(vf64, 710.0), max_f64(SPLAT(vf64, -746.0), x));
    vf64 shifted = madd_f64(x, SPLAT(vf64, M_LOG2E), SPLAT(vf64, 0x1.8p52));
    vf64 n = shifted - 0x1.8p52;
    vf64 r = madd_f64(n, SPLAT(vf64, -LN2_LOW_F64), madd_f64(n, SPLAT(vf64, -LN2_HIGH_F64), x));
    vf64 power =
        HORNER(madd_f64, r, 1 / 6227020800.0, 1 / 479001600.0, 1 / 39916800.0, 1 / 3628800.0, 1 / 362880.0,
               1 / 40320.0, 1 / 5040.0, 1 / 720.0, 1 / 120.0, 1 / 24.0, 1 / 6.0, 0.5, 1, 1);
    vu64 biased = (vu64)shifted + 2046;
    vu64 half = biased >> 1;
    return power * (vf64)(half << 52) * (vf64)((biased - half) << 52);
}

/* x = 2^e (1 + f), and ln(1 + f) = 2 atanh(s) = f - s (f - 2 s^2 / 3 - ...), with s = f / (2 + f). */
ALWAYS_INLINE vf32 log_f32(vf32 x) {
    vi32 subnormal = x < FLT_MIN;
    vu32 bits = (vu32)SELECT(subnormal, x * 0x1p24F, x);
    vi32 exponent = (vi32)(bits - 0x3f3504f3) >> 23;
    vf32 f = (vf32)(bits - ((vu32)exponent << 23)) - 1.0F;
    vf32 e = __builtin_convertvector(exponent - (subnormal & 24), vf32);
    vf32 s = f / (2.0F + f);
    vf32 z = s * s;
    vf32 rest = z * HORNER(madd_f32, z, 2 / 9.0F, 2 / 7.0F, 2 / 5.0F, 2 / 3.0F);
    vf32 result = madd_f32(e, SPLAT(vf32, LN2_HIGH_F32), f + madd_f32(s, rest - f, e * LN2_LOW_F32));
    vf32 if_positive = SELECT(x < INFINITY, result, x);
    vf32 otherwise = SELECT(x == 0, SPLAT(vf32, -INFINITY), SPLAT(vf32, NAN));
    return SELECT(x > 0, if_positive, otherwise);
}

ALWAYS_INLINE vf64 log_f64(vf64 x) {
    vi64 subnormal = x < DBL_MIN;
    vu64 bits = (vu64)SELECT(subnormal, x * 0x1p54, x);
    vu64 biased = (bits + (0x4000000000000000 - 0x3fe6a09e667f3bcd)) >> 52;
    vf64 f = (vf64)(bits - ((biased - 1024) << 52)) - 1.0;
    vf64 e = (vf64)(biased | 0x4330000000000000) -
             SELECT(subnormal, SPLAT(vf64, 0x1p52 + 1078), SPLAT(vf64, 0x1p52 + 1024));
    vf64 s = f / (2.0 + f);
    vf64 z = s * s;
    vf64 rest = z * HORNER(madd_f64, z, 2 / 21.0, 2 / 19.0, 2 / 17.0, 2 / 15.0, 2 / 13.0, 2 / 11.0, 2 / 9.0,
                           2 / 7.0, 2 / 5.0, 2 / 3.0);
    vf64 result = madd_f64(e, SPLAT(vf64, LN2_HIGH_F64), f + madd_f64(s, rest - f, e * LN2_LOW_F64));
    vf64 if_positive = SELECT(x < HUGE_VAL, result, x);
    vf64 otherwise = SELECT(x == 0, SPLAT(vf64, -HUGE_VAL), SPLAT(vf64, (double)NAN));
    return SELECT(x > 0, if_positive, otherwise);
}

#define IN_F32(function, dtype)                                                                              \
    narrow_to_half(function(load_as_f32(a, dtype)), function(load_as_f32(a + VECTOR_BYTES / 2, dtype)), dtype)

#define FUNCTION_ROWS(name)                                                                                  \
    ROW(name##_row_f16, UNARY(2, 2), IN_F32(name##_f32, TN_F16))                                             \
    ROW(name##_row_bf16, UNARY(2, 2), IN_F32(name##_f32, TN_BF16))                                           \
    ROW(name##_row_f32, UNARY(4, 4), name##_f32((vf32)load(a)))                                              \
    ROW(name##_row_f64, UNARY(8, 8), name##_f64((vf64)load(a)))                                              \
    static tn_status prepare_##name(const tn_call *call, tn_prepared *prepared) {                            \
        static const row_fn rows[SLOT_COUNT] = {                                                             \
            [F16] = name##_row_f16,                                                                          \
            [BF16] = name##_row_bf16,                                                                        \
            [F32] = name##_row_f32,                                                                          \
            [F64] = name##_row_f64,                                                                          \
        };                                                                                                   \
        return map_prepare_row(call, prepared, rows[slot_of(call->inputs[0]->dtype)], 4);                    \
    }

FUNCTION_ROWS(sqrt)
FUNCTION_ROWS(exp)
FUNCTION_ROWS(log)

SIMD_KERNEL(sqrt, prepare_sqrt, map_run_row, TN_FLOATS);
SIMD_KERNEL(exp, prepare_exp, map_run_row, TN_FLOATS);
SIMD_KERNEL(log, prepare_log, map_run_row, TN_FLOATS);
