/* max, min and relu. */
#include "../engine/map.h"
#include "../engine/reduce/lanes.h"

/* The instructions give their second operand for a NaN or for two zeros, so both orders are joined. */
#define FLOAT_EXTREMES(type, suffix)                                                                         \
    ALWAYS_INLINE vu8 larger_##suffix(type a, type b) {                                                      \
        return ((vu8)max_##suffix(a, b) & (vu8)max_##suffix(b, a)) | (vu8)((a != a) | (b != b));             \
    }                                                                                                        \
    ALWAYS_INLINE vu8 smaller_##suffix(type a, type b) {                                                     \
        return (vu8)min_##suffix(a, b) | (vu8)min_##suffix(b, a);                                            \
    }                                                                                                        \
    ROW(max_##type, BINARY(sizeof((type){0}[0])), larger_##suffix((type)load(a), (type)load(b)))             \
    ROW(min_##type, BINARY(sizeof((type){0}[0])), smaller_##suffix((type)load(a), (type)load(b)))
FLOAT_EXTREMES(vf32, f32)
FLOAT_EXTREMES(vf64, f64)

ALWAYS_INLINE vu8 larger_by_keys(vu8 a, vu8 b, tn_dtype dtype) {
    fold_kind kind = {.dtype = dtype, .is_maximum = true};
    return to_elements(kind, combine(kind, to_accumulators(kind, a), to_accumulators(kind, b)));
}

/* This turns the order round: a float's sign changes, and all of an integer's bits. */
ALWAYS_INLINE vu8 opposite(vu8 x, tn_dtype dtype) {
    return tn_dtype_is_float(dtype) ? (vu8)((vu16)x ^ 0x8000) : ~x;
}

#define KEY_EXTREMES(slot)                                                                                   \
    ROW(max_##slot, BINARY(tn_dtype_size(TN_##slot)), larger_by_keys(load(a), load(b), TN_##slot))           \
    ROW(min_##slot, BINARY(tn_dtype_size(TN_##slot)),                                                        \
        opposite(larger_by_keys(opposite(load(a), TN_##slot), opposite(load(b), TN_##slot), TN_##slot),      \
                 TN_##slot))
KEY_EXTREMES(I8)
KEY_EXTREMES(U8)
KEY_EXTREMES(I32)
KEY_EXTREMES(I64)
KEY_EXTREMES(F16)
KEY_EXTREMES(BF16)

#define EXTREME_ROWS(name)                                                                                   \
    [I8] = name##_I8, [U8] = name##_U8, [I32] = name##_I32, [I64] = name##_I64, [F16] = name##_F16,          \
    [BF16] = name##_BF16, [F32] = name##_vf32, [F64] = name##_vf64
PREPARE_ROWS(max, EXTREME_ROWS(max))
PREPARE_ROWS(min, EXTREME_ROWS(min))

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
