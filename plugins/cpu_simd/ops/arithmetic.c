/* add, sub, mul, div and abs. */
#include "../engine/map.h"
#include "../engine/vec_convert.h"

#define IN_F32(dtype, op)                                                                                    \
    narrow_to_half(load_as_f32(a, dtype) op load_as_f32(b, dtype),                                           \
                   load_as_f32(a + VECTOR_BYTES / 2, dtype) op load_as_f32(b + VECTOR_BYTES / 2, dtype),     \
                   dtype)

#define FLOAT_ROWS(name, op)                                                                                 \
    ROW(name##_f16, BINARY(2), IN_F32(TN_F16, op))                                                           \
    ROW(name##_bf16, BINARY(2), IN_F32(TN_BF16, op))                                                         \
    ROW(name##_f32, BINARY(4), (vf32)load(a) op(vf32) load(b))                                               \
    ROW(name##_f64, BINARY(8), (vf64)load(a) op(vf64) load(b))

/* Integers wrap, so their sign does not matter. */
#define BINARY_ROWS(name, op)                                                                                \
    FLOAT_ROWS(name, op)                                                                                     \
    ROW(name##_8, BINARY(1), load(a) op load(b))                                                             \
    ROW(name##_32, BINARY(4), (vu32)load(a) op(vu32) load(b))                                                \
    ROW(name##_64, BINARY(8), (vu64)load(a) op(vu64) load(b))

BINARY_ROWS(add, +)
BINARY_ROWS(sub, -)
BINARY_ROWS(mul, *)
FLOAT_ROWS(div, /)

ROW(add_c64, BINARY(8), (vf32)load(a) + (vf32)load(b))
ROW(sub_c64, BINARY(8), (vf32)load(a) - (vf32)load(b))
ROW(add_c128, BINARY(16), (vf64)load(a) + (vf64)load(b))
ROW(sub_c128, BINARY(16), (vf64)load(a) - (vf64)load(b))

/* The real part of a times b, plus its imaginary part times (-b.im, b.re). */
ALWAYS_INLINE vf32 product_c64(vu64 a, vu64 b) {
    vi32 odd = BY_LANE(vi32, i % 2 ? -1 : 0);
    vf32 swapped = (vf32)swap_halves(a);
    vf32 turned = (vf32)(swap_halves(b) ^ 0x80000000);
    vf32 real = SELECT(odd, swapped, (vf32)a);
    vf32 imaginary = SELECT(odd, (vf32)a, swapped);
    return real * (vf32)b + imaginary * turned;
}

ALWAYS_INLINE vf64 product_c128(vf64 a, vf64 b) {
    vi64 odd = BY_LANE(vi64, i % 2 ? -1 : 0);
    vf64 real = SELECT(odd, swap_pairs(a), a);
    vf64 imaginary = SELECT(odd, a, swap_pairs(a));
    vf64 turned = SELECT(odd, swap_pairs(b), -swap_pairs(b));
    return real * b + imaginary * turned;
}

ROW(mul_c64, BINARY(8), product_c64((vu64)load(a), (vu64)load(b)))
ROW(mul_c128, BINARY(16), product_c128((vf64)load(a), (vf64)load(b)))

/* The processor traps on a divisor of 0, and on the lowest integer over -1. Narrower types use this too. */
ALWAYS_INLINE int32_t quotient_i32(int32_t a, int32_t b) {
    if (b == 0)
        return 0;
    if (b == -1)
        return (int32_t)(0 - (uint32_t)a);
    return a / b;
}

ALWAYS_INLINE int64_t quotient_i64(int64_t a, int64_t b) {
    if (b == 0)
        return 0;
    if (b == -1)
        return (int64_t)(0 - (uint64_t)a);
    return a / b;
}

SCALAR_ROW(div_i8, int8_t, int8_t, out[i] = (int8_t)quotient_i32(a[i], b[i]))
SCALAR_ROW(div_u8, uint8_t, uint8_t, out[i] = (uint8_t)(b[i] ? a[i] / b[i] : 0))
SCALAR_ROW(div_i32, int32_t, int32_t, out[i] = quotient_i32(a[i], b[i]))
SCALAR_ROW(div_i64, int64_t, int64_t, out[i] = quotient_i64(a[i], b[i]))

#define MAGNITUDE(type, unsigned_type)                                                                       \
    SELECT((type)load(a) < 0, -(unsigned_type)load(a), (unsigned_type)load(a))
ROW(abs_i8, UNARY(1, 1), MAGNITUDE(vi8, vu8))
ROW(abs_u8, UNARY(1, 1), load(a))
ROW(abs_i32, UNARY(4, 4), MAGNITUDE(vi32, vu32))
ROW(abs_i64, UNARY(8, 8), MAGNITUDE(vi64, vu64))
ROW(abs_16, UNARY(2, 2), (vu16)load(a) & 0x7fff)
ROW(abs_f32, UNARY(4, 4), (vu32)load(a) & INT32_MAX)
ROW(abs_f64, UNARY(8, 8), (vu64)load(a) & INT64_MAX)

/* An infinite part beats a NaN. The squares of floats cannot overflow a double. */
ALWAYS_INLINE float modulus_c64(float re, float im) {
    if (isinf(re) || isinf(im))
        return INFINITY;
    return (float)sqrt((double)re * re + (double)im * im);
}

ALWAYS_INLINE double modulus_c128(double re, double im) {
    if (isinf(re) || isinf(im))
        return INFINITY;
    return hypot(re, im);
}

SCALAR_ROW(abs_c64, float, float, out[i] = modulus_c64(a[2 * i], a[2 * i + 1]))
SCALAR_ROW(abs_c128, double, double, out[i] = modulus_c128(a[2 * i], a[2 * i + 1]))

#define PREPARE_ROWS(name, ...)                                                                              \
    static tn_status prepare_##name(const tn_call *call, tn_prepared *prepared) {                            \
        static const row_fn rows[SLOT_COUNT] = {__VA_ARGS__};                                                \
        return map_prepare_row(call, prepared, rows[slot_of(call->inputs[0]->dtype)], 1);                    \
    }

#define INTEGERS(name) [I8] = name##_8, [U8] = name##_8, [I32] = name##_32, [I64] = name##_64
#define FLOATS(name) [F16] = name##_f16, [BF16] = name##_bf16, [F32] = name##_f32, [F64] = name##_f64
#define NUMBERS(name) INTEGERS(name), FLOATS(name), [C64] = name##_c64, [C128] = name##_c128

PREPARE_ROWS(add, NUMBERS(add))
PREPARE_ROWS(sub, NUMBERS(sub))
PREPARE_ROWS(mul, NUMBERS(mul))
PREPARE_ROWS(div, [I8] = div_i8, [U8] = div_u8, [I32] = div_i32, [I64] = div_i64, FLOATS(div))
PREPARE_ROWS(abs, [I8] = abs_i8, [U8] = abs_u8, [I32] = abs_i32, [I64] = abs_i64, [F16] = abs_16,
             [BF16] = abs_16, [F32] = abs_f32, [F64] = abs_f64, [C64] = abs_c64, [C128] = abs_c128)

SIMD_KERNEL(add, prepare_add, map_run_row, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES);
SIMD_KERNEL(sub, prepare_sub, map_run_row, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES);
SIMD_KERNEL(mul, prepare_mul, map_run_row, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES);
SIMD_KERNEL(div, prepare_div, map_run_row, TN_INTEGERS, TN_FLOATS);
SIMD_KERNEL(abs, prepare_abs, map_run_row, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES);
