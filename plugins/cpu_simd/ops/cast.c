/* cast. Casts to and from f32 have vector rows, and most others pass through f32 or are plain C conversions.
 */
#include "../engine/map.h"
#include "../engine/vec_convert.h"

/* Truncates and saturates, with NaN as 0. */
ALWAYS_INLINE vu32 to_integer(vf32 x, tn_dtype dtype) {
    if (dtype == TN_BOOL)
        return (vu32)(x != 0) & 1;
    float lowest = (float)tn_integer_min(dtype);
    float highest = dtype == TN_I32 ? 0x1.fffffep30F : (float)tn_integer_max(dtype);
    vf32 clamped = min_f32(max_f32(x, SPLAT(vf32, lowest)), SPLAT(vf32, highest));
    vi32 whole = __builtin_convertvector(clamped, vi32) & (x == x);
    if (dtype == TN_I32)
        whole |= (x > highest) & INT32_MAX; /* No float is INT32_MAX, so the clamp stops short. */
    return (vu32)whole;
}

ALWAYS_INLINE vu8 to_bytes(const char *source, tn_dtype dtype) {
    vu32 parts[4];
    UNROLLED for (int64_t i = 0; i < 4; i++) {
        parts[i] = to_integer((vf32)load(source + i * VECTOR_BYTES), dtype);
    }
    return narrow_to_8(parts);
}

ROW(f32_to_bool, UNARY(1, 4), to_bytes(a, TN_BOOL))
ROW(f32_to_i8, UNARY(1, 4), to_bytes(a, TN_I8))
ROW(f32_to_u8, UNARY(1, 4), to_bytes(a, TN_U8))
ROW(f32_to_i32, UNARY(4, 4), to_integer((vf32)load(a), TN_I32))
ROW(f32_to_f64, UNARY(8, 4), widen_f32(a))
SCALAR_ROW(f32_to_i64, int64_t, float,
           out[i] = fabsf(a[i]) < 0x1p63F ? (int64_t)a[i] : tn_saturate(a[i], TN_I64))

ROW(bool_to_f32, UNARY(4, 1), load_any_as_f32(a, TN_BOOL))
ROW(i8_to_f32, UNARY(4, 1), load_any_as_f32(a, TN_I8))
ROW(u8_to_f32, UNARY(4, 1), load_any_as_f32(a, TN_U8))
ROW(i32_to_f32, UNARY(4, 4), load_any_as_f32(a, TN_I32))
ROW(f16_to_f32, UNARY(4, 2), widen_f16(a))
ROW(bf16_to_f32, UNARY(4, 2), widen_bf16(a))

#define CASTS_FROM(name, type)                                                                               \
    SCALAR_ROW(name##_to_8, uint8_t, type, out[i] = (uint8_t)a[i])                                           \
    SCALAR_ROW(name##_to_32, int32_t, type, out[i] = (int32_t)a[i])                                          \
    SCALAR_ROW(name##_to_64, int64_t, type, out[i] = (int64_t)a[i])                                          \
    SCALAR_ROW(name##_to_f64, double, type, out[i] = (double)a[i])

CASTS_FROM(i8, int8_t)
CASTS_FROM(u8, uint8_t)
CASTS_FROM(i32, int32_t)
CASTS_FROM(i64, int64_t)
SCALAR_ROW(i64_to_f32, float, int64_t, out[i] = (float)a[i])
SCALAR_ROW(f64_to_f32, float, double, out[i] = (float)a[i])

/* NULL where there is no row of its own. */
static row_fn direct_row(tn_dtype target, tn_dtype source) {
#define INTEGER_CASTS(name)                                                                                  \
    {                                                                                                        \
        [I8] = name##_to_8, [U8] = name##_to_8, [I32] = name##_to_32, [I64] = name##_to_64,                  \
        [F32] = name##_to_f32, [F64] = name##_to_f64                                                         \
    }
    static const row_fn rows[SLOT_COUNT][SLOT_COUNT] = {
        [BOOL][F32] = bool_to_f32,
        [I8] = INTEGER_CASTS(i8),
        [U8] = INTEGER_CASTS(u8),
        [I32] = INTEGER_CASTS(i32),
        [I64] = INTEGER_CASTS(i64),
        [F16][F32] = f16_to_f32,
        [BF16][F32] = bf16_to_f32,
        [F64][F32] = f64_to_f32,
        [F32] = {[BOOL] = f32_to_bool,
                 [I8] = f32_to_i8,
                 [U8] = f32_to_u8,
                 [I32] = f32_to_i32,
                 [I64] = f32_to_i64,
                 [F64] = f32_to_f64},
    };
    if (target == source && target != TN_BOOL)
        return copy_row(tn_dtype_size(target));
    if (source == TN_F32 && tn_dtype_size(target) == 2)
        return narrowing_row(target);
    return rows[slot_of(source)][slot_of(target)];
}

/* For sources of at most 16 bits, which f32 holds exactly. */
static void through_f32(char *const operands[TN_LOOP_OPERANDS], int64_t count, const void *arguments,
                        bool streaming) {
    enum { CHUNK = 2048 };
    const row_dtypes *dtypes = arguments;
    row_fn widen = direct_row(TN_F32, dtypes->source);
    row_fn finish = direct_row(dtypes->target, TN_F32);
    for (int64_t done = 0; done < count; done += CHUNK) {
        _Alignas(64) char wide[CHUNK * sizeof(float)];
        int64_t length = lesser(CHUNK, count - done);
        widen(OPERANDS(wide, operands[1] + done * tn_dtype_size(dtypes->source)), length, NULL, false);
        finish(OPERANDS(operands[0] + done * tn_dtype_size(dtypes->target), wide), length, NULL, streaming);
    }
}

static void one_by_one(char *const operands[TN_LOOP_OPERANDS], int64_t count, const void *arguments,
                       UNUSED bool streaming) {
    const row_dtypes dtypes = *(const row_dtypes *)arguments;
    for (int64_t i = 0; i < count; i++)
        tn_cast_element(operands[0] + i * tn_dtype_size(dtypes.target), dtypes.target,
                        operands[1] + i * tn_dtype_size(dtypes.source), dtypes.source);
}

static row_fn row_for(tn_dtype target, tn_dtype source) {
    row_fn row = direct_row(target, source);
    if (row)
        return row;
    return tn_dtype_size(source) <= 2 ? through_f32 : one_by_one;
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    return map_prepare_row(call, prepared, row_for(call->outputs[0]->dtype, call->inputs[0]->dtype), 2);
}

SIMD_KERNEL(cast, prepare, map_run_row, TN_BOOL, TN_INTEGERS, TN_FLOATS);
