/* max, min and relu. NaN propagates, and +0 counts as greater than -0. */
#include "../engine/map.h"
#include "../engine/reduce/lanes.h"
#include "elementwise_rows.h"

/* IEEE 754's maximum and minimum. max_f32 and its kin return their second operand for a NaN or for two zeros,
 * so the results of both operand orders are combined bitwise. */
#define FLOAT_MIN_MAX(type, suffix)                                                                          \
    ALWAYS_INLINE vu8 maximum_##suffix(type a, type b) {                                                     \
        return ((vu8)max_##suffix(a, b) & (vu8)max_##suffix(b, a)) | (vu8)((a != a) | (b != b));             \
    }                                                                                                        \
    ALWAYS_INLINE vu8 minimum_##suffix(type a, type b) {                                                     \
        return (vu8)min_##suffix(a, b) | (vu8)min_##suffix(b, a);                                            \
    }                                                                                                        \
    ROW(max_##type, BINARY(sizeof((type){0}[0])), maximum_##suffix((type)load(a), (type)load(b)))            \
    ROW(min_##type, BINARY(sizeof((type){0}[0])), minimum_##suffix((type)load(a), (type)load(b)))
FLOAT_MIN_MAX(vf32, f32)
FLOAT_MIN_MAX(vf64, f64)

/* Integers, f16 and bf16 compare as the integer keys of reduce_max. */
ALWAYS_INLINE vu8 max_by_keys(vu8 a, vu8 b, tn_dtype dtype) {
    reduce_op kind = {.dtype = dtype, .is_maximum = true};
    return to_elements(kind, combine(kind, to_accumulators(kind, a), to_accumulators(kind, b)));
}

/* Flips a 16-bit float's sign, or all of an integer's bits, so that max can compute min. */
ALWAYS_INLINE vu8 reverse_order(vu8 x, tn_dtype dtype) {
    return tn_dtype_is_float(dtype) ? (vu8)((vu16)x ^ HALF_SIGN_BIT) : ~x;
}

#define KEY_MIN_MAX(slot)                                                                                    \
    ROW(max_##slot, BINARY(tn_dtype_size(TN_##slot)), max_by_keys(load(a), load(b), TN_##slot))              \
    ROW(min_##slot, BINARY(tn_dtype_size(TN_##slot)),                                                        \
        reverse_order(                                                                                       \
            max_by_keys(reverse_order(load(a), TN_##slot), reverse_order(load(b), TN_##slot), TN_##slot),    \
            TN_##slot))
KEY_MIN_MAX(I8)
KEY_MIN_MAX(U8)
KEY_MIN_MAX(I32)
KEY_MIN_MAX(I64)
KEY_MIN_MAX(F16)
KEY_MIN_MAX(BF16)

#define ROWS_OF(name)                                                                                        \
    [I8] = name##_I8, [U8] = name##_U8, [I32] = name##_I32, [I64] = name##_I64, [F16] = name##_F16,          \
    [BF16] = name##_BF16, [F32] = name##_vf32, [F64] = name##_vf64
const row_fn max_rows[SLOT_COUNT] = {ROWS_OF(max)};
const row_fn min_rows[SLOT_COUNT] = {ROWS_OF(min)};
PREPARE_FROM_TABLE(max, max_rows)
PREPARE_FROM_TABLE(min, min_rows)

/* f16 and bf16 are compared as i16, which would clear a NaN that has the sign bit, so NaNs are put back. */
#define POSITIVE_PART(type) (load(a) & ~(vu8)((type)load(a) <= 0))
ROW(relu_i8, UNARY(1, 1), POSITIVE_PART(vi8))
ROW(relu_i32, UNARY(4, 4), POSITIVE_PART(vi32))
ROW(relu_i64, UNARY(8, 8), POSITIVE_PART(vi64))
ROW(relu_f16, UNARY(2, 2), POSITIVE_PART(vi16) | (vu8)half_is_nan((vi16)load(a), TN_F16))
ROW(relu_bf16, UNARY(2, 2), POSITIVE_PART(vi16) | (vu8)half_is_nan((vi16)load(a), TN_BF16))
ROW(relu_f32, UNARY(4, 4), POSITIVE_PART(vf32))
ROW(relu_f64, UNARY(8, 8), POSITIVE_PART(vf64))
PREPARE_ROWS(relu, [I8] = relu_i8, [I32] = relu_i32, [I64] = relu_i64, [F16] = relu_f16, [BF16] = relu_bf16,
             [F32] = relu_f32, [F64] = relu_f64)

SIMD_KERNEL(max, prepare_max, map_run_row, TN_INTEGERS, TN_FLOATS);
SIMD_KERNEL(min, prepare_min, map_run_row, TN_INTEGERS, TN_FLOATS);
SIMD_KERNEL(relu, prepare_relu, map_run_row, TN_I8, TN_I32, TN_I64, TN_FLOATS);
