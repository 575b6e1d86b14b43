/* neg: y = -x. */
#include "../engine/map.h"

/* Integers wrap, so their sign does not matter. */
ROW(neg_8, UNARY(1, 1), -load(a))
ROW(neg_32, UNARY(4, 4), -(vu32)load(a))
ROW(neg_64, UNARY(8, 8), -(vu64)load(a))

ROW(neg_half, UNARY(2, 2), (vu16)load(a) ^ HALF_SIGN_BIT)
ROW(neg_f32, UNARY(4, 4), -(vf32)load(a))
ROW(neg_f64, UNARY(8, 8), -(vf64)load(a))
ROW(neg_c64, UNARY(8, 8), -(vf32)load(a))
ROW(neg_c128, UNARY(16, 16), -(vf64)load(a))

static tn_status prepare_neg(const tn_call *call, tn_prepared *prepared) {
    static const row_fn rows[SLOT_COUNT] = {
        [I8] = neg_8,      [U8] = neg_8,    [I32] = neg_32,  [I64] = neg_64,  [F16] = neg_half,
        [BF16] = neg_half, [F32] = neg_f32, [F64] = neg_f64, [C64] = neg_c64, [C128] = neg_c128};
    return map_prepare_row(call, prepared, rows[slot_of(call->inputs[0]->dtype)], 1);
}

SIMD_KERNEL(neg, prepare_neg, map_run_row, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES);
