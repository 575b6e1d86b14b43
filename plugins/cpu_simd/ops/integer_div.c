/* Integer div: y = a / b, truncated. A divisor of 0 gives 0, and the lowest integer divided by -1 wraps.
 *
 * No ISA here divides vectors of integers, so the operands are converted to floats that hold them exactly.
 * Where the divisor is constant along a row, the row is multiplied by a magic number instead (Granlund and
 * Montgomery, "Division by invariant integers using multiplication"). */
#include "integer_div.h"

#include "../engine/vec_convert.h"

/* ---- A divisor for each element ---- */

ALWAYS_INLINE vu8 divide_bytes(const char *a, const char *b, tn_dtype dtype) {
    vu32 parts[4];
    UNROLLED for (int64_t i = 0; i < 4; i++) {
        vf32 divisor = load_any_as_f32(b + i * LANES32, dtype);
        vf32 quotient = (vf32)((vi32)(load_any_as_f32(a + i * LANES32, dtype) / divisor) & (divisor != 0));
        parts[i] = (vu32) __builtin_convertvector(quotient, vi32);
    }
    return narrow_to_8(parts);
}

ALWAYS_INLINE vf64 widen_i32(const char *source) {
    half_vi32 half;
    memcpy(&half, source, sizeof half);
    return IF_AVX2(X86(cvtepi32_pd)(HALF_AT(source)), __builtin_convertvector(half, vf64));
}

/* Divides LANES64 elements. The result's bits are i32, typed as floats for join_halves. */
ALWAYS_INLINE half_vf32 divide_half_i32(const char *a, const char *b) {
    vf64 divisor = widen_i32(b);
    vf64 quotient = (vf64)((vi64)(widen_i32(a) / divisor) & (divisor != 0));
    return (half_vf32) __builtin_convertvector(SELECT(quotient == 0x1p31, -quotient, quotient), half_vi32);
}

ALWAYS_INLINE int64_t quotient_i64(int64_t a, int64_t b) {
    if (b == 0)
        return 0;
    if (b == -1)
        return (int64_t)(0 - (uint64_t)a);
    return a / b;
}

/* In f64 if every operand is within 2^50, and otherwise by scalar division. Such an integer converts to f64
 * and back through the low bits of its sum with ROUND_MAGIC_F64. */
ALWAYS_INLINE vi64 divide_i64(vi64 a, vi64 b) {
    const vf64 magic = SPLAT(vf64, ROUND_MAGIC_F64);
    if (any_bit((vu8)((((vu64)a + (1ULL << 50)) | ((vu64)b + (1ULL << 50))) >> 51)))
        return BY_LANE(vi64, quotient_i64(a[i], b[i]));
    vf64 quotient = ((vf64)(a + (vi64)magic) - magic) / ((vf64)(b + (vi64)magic) - magic);

    /* Truncate: round the magnitude to nearest, and add the mask, which is -1, where that rounded up. */
    vf64 magnitude = (vf64)((vi64)quotient & INT64_MAX & (b != 0));
    vi64 truncated = (vi64)(magnitude + magic) - (vi64)magic + ((magnitude + magic) - magic > magnitude);
    return SELECT(quotient < 0, -truncated, truncated);
}

ROW(div_i8, BINARY(1), divide_bytes(a, b, TN_I8))
ROW(div_u8, BINARY(1), divide_bytes(a, b, TN_U8))
ROW(div_i32, BINARY(4),
    join_halves(divide_half_i32(a, b), divide_half_i32(a + VECTOR_BYTES / 2, b + VECTOR_BYTES / 2)))
ROW(div_i64, BINARY(8), divide_i64((vi64)load(a), (vi64)load(b)))

/* ---- A constant divisor ---- */

/* For magnitudes n and d, with d above 1: n / d = mulhi(n, multiplier) >> shift. */
typedef struct magic_divisor {
    uint64_t multiplier;
    int shift;
    int64_t sign; /* -1 for a negative divisor. */
} magic_divisor;

/* multiplier = ceil(2^(bits + shift) / d), with shift = ceil(log2 d) - 1. A signed integer's magnitude is at
 * most 2^(bits - 1), and that spare bit makes the quotient exact with no correction step. */
static magic_divisor magic_divisor_of(int64_t divisor, int bits) {
    uint64_t magnitude = divisor < 0 ? 0 - (uint64_t)divisor : (uint64_t)divisor;
    int shift = 63 - __builtin_clzll(magnitude - 1);
    unsigned __int128 power = (unsigned __int128)1 << (bits + shift);
    return (magic_divisor){
        .multiplier = (uint64_t)((power - 1) / magnitude) + 1, .shift = shift, .sign = -(divisor < 0)};
}

ALWAYS_INLINE vu16 mulhi_u16(vu16 a, uint16_t multiplier) {
    return IF_X86((vu16)X86(mulhi_epu16)((native)a, (native)SPLAT(vu16, multiplier)),
                  BY_LANE(vu16, (uint16_t)((uint32_t)a[i] * multiplier >> 16)));
}

ALWAYS_INLINE vu8 magic_divide_u8(vu8 a, const magic_divisor *by) {
    vu16 even = mulhi_u16((vu16)a & 255, (uint16_t)by->multiplier);
    vu16 odd = mulhi_u16((vu16)a >> 8, (uint16_t)by->multiplier);
    return (vu8)(even | odd << 8);
}

ALWAYS_INLINE vu32 magic_divide_u32(vu32 a, const magic_divisor *by) {
    vu64 multiplier = SPLAT(vu64, by->multiplier);
    vu64 even = multiply_wide((vu64)a, multiplier) >> 32;
    vu64 odd = multiply_wide((vu64)a >> 32, multiplier) & ~0xffffffffULL;
    return (vu32)(even | odd) >> by->shift;
}

/* The 64-bit mulhi is assembled from four 32-bit products. */
ALWAYS_INLINE vu64 magic_divide_u64(vu64 a, const magic_divisor *by) {
    vu64 low = SPLAT(vu64, by->multiplier);
    vu64 high = low >> 32;
    vu64 first = multiply_wide(a >> 32, low) + (multiply_wide(a, low) >> 32);
    vu64 second = multiply_wide(a, high) + (first & UINT32_MAX);
    return (multiply_wide(a >> 32, high) + (first >> 32) + (second >> 32)) >> by->shift;
}

/* Divides the magnitudes, and restores the sign. (x ^ sign) - sign negates x where `sign` is all ones. */
#define SIGNED_DIVIDE(divide, signed_type, type)                                                             \
    ({                                                                                                       \
        type sign = (type)((signed_type)load(a) < 0);                                                        \
        type quotient = divide(((type)load(a) ^ sign) - sign, arguments);                                    \
        sign ^= (__typeof__(sign[0]))arguments->sign;                                                        \
        (quotient ^ sign) - sign;                                                                            \
    })
ROW_WITH(magic_row_u8, magic_divisor, UNARY(1, 1), magic_divide_u8(load(a), arguments))
ROW_WITH(magic_row_i8, magic_divisor, UNARY(1, 1), SIGNED_DIVIDE(magic_divide_u8, vi8, vu8))
ROW_WITH(magic_row_i32, magic_divisor, UNARY(4, 4), SIGNED_DIVIDE(magic_divide_u32, vi32, vu32))
ROW_WITH(magic_row_i64, magic_divisor, UNARY(8, 8), SIGNED_DIVIDE(magic_divide_u64, vi64, vu64))

/* Dividing by 0, 1 or -1 gives the same as multiplying by that number. */
ROW_WITH(multiply_8, int64_t, UNARY(1, 1), load(a) * (uint8_t)*arguments)
ROW_WITH(multiply_32, int64_t, UNARY(4, 4), (vu32)load(a) * (uint32_t)*arguments)
ROW_WITH(multiply_64, int64_t, UNARY(8, 8), (vu64)load(a) * (uint64_t)*arguments)

static void div_by_scalar(char *const operands[TN_LOOP_OPERANDS], int64_t count, const void *arguments,
                          row_mode mode) {
    static const row_fn multiply_rows[SLOT_COUNT] = {
        [I8] = multiply_8, [U8] = multiply_8, [I32] = multiply_32, [I64] = multiply_64};
    static const row_fn magic_rows[SLOT_COUNT] = {
        [I8] = magic_row_i8, [U8] = magic_row_u8, [I32] = magic_row_i32, [I64] = magic_row_i64};

    tn_dtype dtype = ((const row_dtypes *)arguments)->source;
    int64_t divisor = tn_load_integer(operands[2], dtype);
    if (divisor >= -1 && divisor <= 1) {
        multiply_rows[slot_of(dtype)](operands, count, &divisor, mode);
        return;
    }

    /* Bytes are multiplied in 16-bit lanes, where the multiplier is precise enough without a shift. */
    magic_divisor by;
    if (tn_dtype_size(dtype) == 1)
        by = (magic_divisor){.multiplier = (uint64_t)divide_up(1 << 16, tn_magnitude(divisor)),
                             .sign = -(divisor < 0)};
    else
        by = magic_divisor_of(divisor, 8 * (int)tn_dtype_size(dtype));
    magic_rows[slot_of(dtype)](operands, count, &by, mode);
}

tn_status prepare_integer_div(const tn_call *call, tn_prepared *prepared) {
    enum { COST = 4 }; /* The work per byte, relative to a copy. */
    static const row_fn rows[SLOT_COUNT] = {[I8] = div_i8, [U8] = div_u8, [I32] = div_i32, [I64] = div_i64};
    return map_prepare_rows(call, prepared, rows[slot_of(call->inputs[0]->dtype)], div_by_scalar, COST);
}
