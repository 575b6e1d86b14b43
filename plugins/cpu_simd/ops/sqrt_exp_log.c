/* sqrt, exp and log. f16 and bf16 are computed in f32. */
#include "../engine/map.h"
#include "../engine/vec_convert.h"
#include "../engine/vec_log.h"

/* The work per byte, relative to a copy. */
enum { COST = 4 };

/* e^x = 2^n e^r, with n = round(x / ln 2) and r = x - n ln 2. The Taylor series of e^r is cut where the next
 * term is below a tenth of an ulp. */
ALWAYS_INLINE vf32 exp_f32(vf32 x) {
    const float underflows = -104, overflows = 89;
    x = min_f32(SPLAT(vf32, overflows), max_f32(SPLAT(vf32, underflows), x));

    vf32 shifted = madd_f32(x, SPLAT(vf32, (float)M_LOG2E), SPLAT(vf32, ROUND_MAGIC_F32));
    vf32 n = shifted - ROUND_MAGIC_F32;
    vf32 r = madd_f32(n, SPLAT(vf32, -LN2_LOW_F32), madd_f32(n, SPLAT(vf32, -LN2_HIGH_F32), x));
    vf32 exp_r = HORNER(madd_f32, r, 1 / 5040.0F, 1 / 720.0F, 1 / 120.0F, 1 / 24.0F, 1 / 6.0F, 0.5F, 1, 1);

#if VECTOR_BYTES == 64
    return _mm512_scalef_ps(exp_r, n);
#else
    /* 2^n is applied as two normal factors, whose product can be subnormal or infinite. */
    vu32 biased = (vu32)shifted + 2 * F32_EXPONENT_BIAS;
    vu32 half = biased >> 1;
    return exp_r * (vf32)(half << F32_FRACTION_BITS) * (vf32)((biased - half) << F32_FRACTION_BITS);
#endif
}

ALWAYS_INLINE vf64 exp_f64(vf64 x) {
    const double underflows = -746, overflows = 710;
    x = min_f64(SPLAT(vf64, overflows), max_f64(SPLAT(vf64, underflows), x));

    vf64 shifted = madd_f64(x, SPLAT(vf64, M_LOG2E), SPLAT(vf64, ROUND_MAGIC_F64));
    vf64 n = shifted - ROUND_MAGIC_F64;
    vf64 r = madd_f64(n, SPLAT(vf64, -LN2_LOW_F64), madd_f64(n, SPLAT(vf64, -LN2_HIGH_F64), x));
    vf64 exp_r =
        HORNER(madd_f64, r, 1 / 6227020800.0, 1 / 479001600.0, 1 / 39916800.0, 1 / 3628800.0, 1 / 362880.0,
               1 / 40320.0, 1 / 5040.0, 1 / 720.0, 1 / 120.0, 1 / 24.0, 1 / 6.0, 0.5, 1, 1);

    vu64 biased = (vu64)shifted + 2L * F64_EXPONENT_BIAS;
    vu64 half = biased >> 1;
    return exp_r * (vf64)(half << F64_FRACTION_BITS) * (vf64)((biased - half) << F64_FRACTION_BITS);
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
        return map_prepare_row(call, prepared, rows[slot_of(call->inputs[0]->dtype)], COST);                 \
    }

FUNCTION_ROWS(sqrt)
FUNCTION_ROWS(exp)
FUNCTION_ROWS(log)

SIMD_KERNEL(sqrt, prepare_sqrt, map_run_row, TN_FLOATS);
SIMD_KERNEL(exp, prepare_exp, map_run_row, TN_FLOATS);
SIMD_KERNEL(log, prepare_log, map_run_row, TN_FLOATS);
