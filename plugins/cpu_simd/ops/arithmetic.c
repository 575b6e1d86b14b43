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
    vf32 swapped = (vf32)swap_halves(a), turned = (vf32)(swap_halves(b) ^ 0x80000000);
    return SELECT(odd, swapped, (vf32)a) * (vf32)b + SELECT(odd, (vf32)a, swapped) * turned;
}

ALWAYS_INLINE vf64 product_c128(vf64 a, vf64 b) {
    vi64 odd = BY_LANE(vi64, i % 2 ? -1 : 0);
    return SELECT(odd, swap_pairs(a), a) * b +
           SELECT(odd, a, swap_pairs(a)) * SELECT(odd, swap_pairs(b), -swap_pairs(b));
}

ROW(mul_c64, BINARY(8), product_c64((vu64)load(a), (vu64)load(b)))
ROW(mul_c128, BINARY(16), product_c128((vf64)load(a), (vf64)load(b)))

#define QUOTIENT(type, unsigned_type)                                                                        \
    (type)(b[i] == 0 ? 0 : b[i] == -1 ? (type)(0 - (unsigned_type)a[i]) : a[i] / b[i])
SCALAR_ROW(div_i8, int8_t, int8_t, out[i] = QUOTIENT(int8_t, uint8_t))
SCALAR_ROW(div_u8, uint8_t, uint8_t, out[i] = (uint8_t)(b[i] ? a[i] / b[i] : 0))
SCALAR_ROW(div_i32, int32_t, int32_t, out[i] = QUOTIENT(int32_t, uint32_t))
SCALAR_ROW(div_i64, int64_t, int64_t, out[i] = QUOTIENT(int64_t, uint64_t))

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
#define MODULUS(finite_case) (isinf(a[2 * i]) || isinf(a[2 * i + 1]) ? INFINITY : (finite_case))
SCALAR_ROW(abs_c64, float, float,
           out[i] = MODULUS((float)sqrt((double)a[2 * i] * a[2 * i] + (double)a[2 * i + 1] * a[2 * i + 1])))
SCALAR_ROW(abs_c128, double, double, out[i] = MODULUS(hypot(a[2 * i], a[2 * i + 1])))

#define PREPARE_ROWS(name, ...)                                                                              \
    static tn_status prepare_##name(const tn_call *call, tn_prepared *prepared) {                            \
        static const row_fn rows[SLOT_COUNT] = {NULL, __VA_ARGS__};                                          \
        return map_prepare_row(call, prepared, rows[slot_of(call->inputs[0]->dtype)], 1);                    \
    }

#define FLOATS(name) name##_f16, name##_bf16, name##_f32, name##_f64
#define NUMBERS(name) name##_8, name##_8, name##_32, name##_64, FLOATS(name), name##_c64, name##_c128

PREPARE_ROWS(add, NUMBERS(add))
PREPARE_ROWS(sub, NUMBERS(sub))
PREPARE_ROWS(mul, NUMBERS(mul))
PREPARE_ROWS(div, div_i8, div_u8, div_i32, div_i64, FLOATS(div))
PREPARE_ROWS(abs, abs_i8, abs_u8, abs_i32, abs_i64, abs_16, abs_16, abs_f32, abs_f64, abs_c64, abs_c128)

SIMD_KERNEL(add, prepare_add, map_run_row, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES);
SIMD_KERNEL(sub, prepare_sub, map_run_row, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES);
SIMD_KERNEL(mul, prepare_mul, map_run_row, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES);
SIMD_KERNEL(div, prepare_div, map_run_row, TN_INTEGERS, TN_FLOATS);
SIMD_KERNEL(abs, prepare_abs, map_run_row, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES);
