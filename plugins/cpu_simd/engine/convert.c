/* Row kernels for every cast.
 *
 * Casts to and from f32 and f64, and between integers, have direct kernels. The others go through f32 or f64.
 * Where that first step is inexact it rounds to odd, which avoids double rounding. */
#include "convert.h"

#include "vec_convert.h"

/* Truncates and saturates, with NaN as 0. */
ALWAYS_INLINE vu32 f32_to_integer(vf32 x, tn_dtype dtype) {
    if (dtype == TN_BOOL)
        return (vu32)(x != 0) & 1;

    float min_value = (float)tn_integer_min(dtype);
    float max_value = dtype == TN_I32 ? 0x1.fffffep30F : (float)tn_integer_max(dtype);
    vf32 clamped = min_f32(max_f32(x, SPLAT(vf32, min_value)), SPLAT(vf32, max_value));
    vi32 truncated = __builtin_convertvector(clamped, vi32) & (x == x);
    if (dtype == TN_I32)
        truncated |= (x > max_value) & INT32_MAX; /* The clamp stops at the last float below INT32_MAX. */
    return (vu32)truncated;
}

ALWAYS_INLINE vu8 f32_to_bytes(const char *source, tn_dtype dtype) {
    vu32 parts[4];
    UNROLLED for (int64_t i = 0; i < 4; i++) {
        parts[i] = f32_to_integer((vf32)load(source + i * VECTOR_BYTES), dtype);
    }
    return narrow_to_8(parts);
}

ALWAYS_INLINE vu8 f32_to_16_bits(const char *source, tn_dtype dtype) {
    return narrow_to_16(f32_to_integer((vf32)load(source), dtype),
                        f32_to_integer((vf32)load(source + VECTOR_BYTES), dtype));
}

/* Truncates two vectors of doubles, which must be in i32's range, into one of i32. */
ALWAYS_INLINE vu32 truncate_f64(vf64 low, vf64 high) {
    return (vu32)join_halves((half_vf32) __builtin_convertvector(low, half_vi32),
                             (half_vf32) __builtin_convertvector(high, half_vi32));
}

/* Clamps to the dtype's range, with NaN as 0. */
ALWAYS_INLINE vf64 saturate_f64(vf64 x, tn_dtype dtype) {
    if (dtype == TN_BOOL)
        return (vf64)((x != 0) & (vi64)SPLAT(vf64, 1.0));

    x = (vf64)((vi64)x & (x == x));
    return min_f64(max_f64(x, SPLAT(vf64, (double)tn_integer_min(dtype))),
                   SPLAT(vf64, (double)tn_integer_max(dtype)));
}

/* Reads LANES32 doubles. */
ALWAYS_INLINE vu32 f64_to_integer(const char *source, tn_dtype dtype) {
    return truncate_f64(saturate_f64((vf64)load(source), dtype),
                        saturate_f64((vf64)load(source + VECTOR_BYTES), dtype));
}

ALWAYS_INLINE vu8 f64_to_bytes(const char *source, tn_dtype dtype) {
    vu32 parts[4];
    UNROLLED for (int64_t i = 0; i < 4; i++) {
        parts[i] = f64_to_integer(source + 2 * i * VECTOR_BYTES, dtype);
    }
    return narrow_to_8(parts);
}

ALWAYS_INLINE vu8 f64_to_16_bits(const char *source, tn_dtype dtype) {
    return narrow_to_16(f64_to_integer(source, dtype), f64_to_integer(source + 2L * VECTOR_BYTES, dtype));
}

/* Truncates and saturates, with NaN as 0. The clamp stops at the last double below INT64_MAX, so larger
 * values are patched afterwards. */
ALWAYS_INLINE vi64 to_i64(vf64 x) {
    const double max_value = 0x1.fffffffffffffp62;
    vf64 number = (vf64)((vi64)x & (x == x));
    vf64 clamped = min_f64(max_f64(number, SPLAT(vf64, -0x1p63)), SPLAT(vf64, max_value));
    return __builtin_convertvector(clamped, vi64) | ((x > max_value) & INT64_MAX);
}

/* Clears the `low_bits` lowest bits, and makes the next bit sticky: it is set if any of them was. A later
 * rounding to at least two bits fewer then gives the correctly rounded result. */
ALWAYS_INLINE vu64 round_to_odd(vu64 bits, int low_bits) {
    const uint64_t low = (1ULL << low_bits) - 1;
    return (bits | ((bits & low) + low)) & ~low;
}

/* Reads LANES32 doubles, and rounds them to odd at 13 significant bits: two more than f16 has. f32 holds 13
 * bits exactly, even where bf16 is subnormal. */
ALWAYS_INLINE vf32 f64_to_13_bits(const char *source) {
    enum { DROPPED_BITS = F64_FRACTION_BITS - (F16_FRACTION_BITS + 2) };
    vu64 halves[2] = {round_to_odd((vu64)load(source), DROPPED_BITS),
                      round_to_odd((vu64)load(source + VECTOR_BYTES), DROPPED_BITS)};
    return narrow_f64((const char *)halves);
}

ALWAYS_INLINE vu8 f64_to_half(const char *source, tn_dtype dtype) {
    return narrow_to_half(f64_to_13_bits(source), f64_to_13_bits(source + 2L * VECTOR_BYTES), dtype);
}

/* To f64: exactly within 2^53, and beyond that by rounding the lowest 11 bits to odd. */
ALWAYS_INLINE vf64 i64_to_odd(vi64 x) {
    vi64 is_exact = (vu64)x + (1ULL << 53) < 1ULL << 54;
    return __builtin_convertvector(SELECT(is_exact, x, (vi64)round_to_odd((vu64)x, 11)), vf64);
}

ROW(f32_to_bool, UNARY(1, 4), f32_to_bytes(a, TN_BOOL))
ROW(f32_to_i8, UNARY(1, 4), f32_to_bytes(a, TN_I8))
ROW(f32_to_u8, UNARY(1, 4), f32_to_bytes(a, TN_U8))
ROW(f32_to_i16, UNARY(2, 4), f32_to_16_bits(a, TN_I16))
ROW(f32_to_u16, UNARY(2, 4), f32_to_16_bits(a, TN_U16))
ROW(f32_to_i32, UNARY(4, 4), f32_to_integer((vf32)load(a), TN_I32))
ROW(f32_to_i64, UNARY(8, 4), to_i64(widen_f32(a)))
ROW(f32_to_f16, UNARY(2, 4), narrow_to_half((vf32)load(a), (vf32)load(a + VECTOR_BYTES), TN_F16))
ROW(f32_to_bf16, UNARY(2, 4), narrow_to_half((vf32)load(a), (vf32)load(a + VECTOR_BYTES), TN_BF16))
ROW(f32_to_f64, UNARY(8, 4), widen_f32(a))

ROW(f64_to_bool, UNARY(1, 8), f64_to_bytes(a, TN_BOOL))
ROW(f64_to_i8, UNARY(1, 8), f64_to_bytes(a, TN_I8))
ROW(f64_to_u8, UNARY(1, 8), f64_to_bytes(a, TN_U8))
ROW(f64_to_i16, UNARY(2, 8), f64_to_16_bits(a, TN_I16))
ROW(f64_to_u16, UNARY(2, 8), f64_to_16_bits(a, TN_U16))
ROW(f64_to_i32, UNARY(4, 8), f64_to_integer(a, TN_I32))
ROW(f64_to_i64, UNARY(8, 8), to_i64((vf64)load(a)))
ROW(f64_to_f16, UNARY(2, 8), f64_to_half(a, TN_F16))
ROW(f64_to_bf16, UNARY(2, 8), f64_to_half(a, TN_BF16))
ROW(f64_to_f32, UNARY(4, 8), narrow_f64(a))

ROW(bool_to_f32, UNARY(4, 1), load_any_as_f32(a, TN_BOOL))
ROW(i8_to_f32, UNARY(4, 1), load_any_as_f32(a, TN_I8))
ROW(u8_to_f32, UNARY(4, 1), load_any_as_f32(a, TN_U8))
SCALAR_ROW(i16_to_f32, float, int16_t, out[i] = a[i])
SCALAR_ROW(u16_to_f32, float, uint16_t, out[i] = a[i])
ROW(i32_to_f32, UNARY(4, 4), load_any_as_f32(a, TN_I32))
ROW(f16_to_f32, UNARY(4, 2), widen_f16(a))
ROW(bf16_to_f32, UNARY(4, 2), widen_bf16(a))
SCALAR_ROW(i64_to_f32, float, int64_t, out[i] = (float)a[i])
ROW(i64_to_odd_f64, UNARY(8, 8), i64_to_odd((vi64)load(a)))

/* Casts between integers wrap, so a signed and an unsigned target share a kernel. */
#define CASTS_FROM(name, type, value)                                                                        \
    SCALAR_ROW(name##_to_bool, uint8_t, type, out[i] = a[i] != 0)                                            \
    SCALAR_ROW(name##_to_8, uint8_t, type, out[i] = (uint8_t)(value))                                        \
    SCALAR_ROW(name##_to_16, uint16_t, type, out[i] = (uint16_t)(value))                                     \
    SCALAR_ROW(name##_to_32, int32_t, type, out[i] = (int32_t)(value))                                       \
    SCALAR_ROW(name##_to_64, int64_t, type, out[i] = (int64_t)(value))                                       \
    SCALAR_ROW(name##_to_f64, double, type, out[i] = (double)(value))

CASTS_FROM(bool, uint8_t, a[i] != 0)
CASTS_FROM(i8, int8_t, a[i])
CASTS_FROM(u8, uint8_t, a[i])
CASTS_FROM(i16, int16_t, a[i])
CASTS_FROM(u16, uint16_t, a[i])
CASTS_FROM(i32, int32_t, a[i])
CASTS_FROM(i64, int64_t, a[i])

/* Returns NULL for a cast that has no direct kernel. */
static row_fn direct_row(tn_dtype target, tn_dtype source) {
#define FROM_INTEGER(name)                                                                                   \
    {                                                                                                        \
        [BOOL] = name##_to_bool, [I8] = name##_to_8, [U8] = name##_to_8, [I16] = name##_to_16,               \
        [U16] = name##_to_16, [I32] = name##_to_32, [I64] = name##_to_64, [F32] = name##_to_f32,             \
        [F64] = name##_to_f64                                                                                \
    }
#define FROM_FLOAT(name)                                                                                     \
    [BOOL] = name##_to_bool, [I8] = name##_to_i8, [U8] = name##_to_u8, [I16] = name##_to_i16,                \
    [U16] = name##_to_u16, [I32] = name##_to_i32, [I64] = name##_to_i64, [F16] = name##_to_f16,              \
    [BF16] = name##_to_bf16
    static const row_fn rows[SLOT_COUNT][SLOT_COUNT] = {
        [BOOL] = FROM_INTEGER(bool),
        [I8] = FROM_INTEGER(i8),
        [U8] = FROM_INTEGER(u8),
        [I16] = FROM_INTEGER(i16),
        [U16] = FROM_INTEGER(u16),
        [I32] = FROM_INTEGER(i32),
        [I64] = FROM_INTEGER(i64),
        [F16][F32] = f16_to_f32,
        [BF16][F32] = bf16_to_f32,
        [F32] = {FROM_FLOAT(f32), [F64] = f32_to_f64},
        [F64] = {FROM_FLOAT(f64), [F32] = f64_to_f32},
    };

    /* A bool is not just copied, since any nonzero byte must become 1. */
    if (target == source && target != TN_BOOL)
        return copy_row(tn_dtype_size(target));
    return rows[slot_of(source)][slot_of(target)];
}

/* The intermediate is f32 for a source of up to 16 bits, which f32 holds exactly. The other sources are i32
 * and i64 on their way to a 16-bit float, and go through f64. */
static void cast_in_two_steps(char *const operands[TN_LOOP_OPERANDS], int64_t count, const void *arguments,
                              row_mode mode) {
    enum { CHUNK = 1024 };
    const row_dtypes *dtypes = arguments;
    tn_dtype intermediate = tn_dtype_size(dtypes->source) <= 2 ? TN_F32 : TN_F64;
    row_fn widen = dtypes->source == TN_I64 ? i64_to_odd_f64 : direct_row(intermediate, dtypes->source);
    row_fn narrow = direct_row(dtypes->target, intermediate);

    for (int64_t done = 0; done < count; done += CHUNK) {
        _Alignas(CACHE_LINE) char wide[CHUNK * sizeof(double)];
        int64_t length = min(CHUNK, count - done);
        widen(OPERANDS(wide, operands[1] + done * tn_dtype_size(dtypes->source)), length, NULL, 0);
        narrow(OPERANDS(operands[0] + done * tn_dtype_size(dtypes->target), wide), length, NULL, mode);
    }
}

row_fn converting_row(tn_dtype target, tn_dtype source) {
    row_fn row = direct_row(target, source);
    return row ? row : cast_in_two_steps;
}
