/* sqrt, exp and log. The series are Taylor's, cut where the next term is below a tenth of the last place. */
#include "../engine/map.h"
#include "../engine/vec_convert.h"
#include "../engine/vec_log.h"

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
