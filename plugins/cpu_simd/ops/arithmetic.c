/* add, sub, mul and div. f16 and bf16 are computed in f32. integer_div.c has the division of integers. */
#include "../engine/map.h"
#include "../engine/vec_convert.h"
#include "elementwise_rows.h"
#include "integer_div.h"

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

/* a b = re(a) b + im(a) (i b), where i b = (-im(b), re(b)). Even lanes are real parts, and odd lanes
 * imaginary. */
ALWAYS_INLINE vf32 multiply_c64(vu64 a, vu64 b) {
    vi32 odd = BY_LANE(vi32, i % 2 ? -1 : 0);
    vf32 swapped = (vf32)swap_halves(a);
    vf32 i_times_b = (vf32)(swap_halves(b) ^ 0x80000000);
    vf32 real = SELECT(odd, swapped, (vf32)a);
    vf32 imaginary = SELECT(odd, (vf32)a, swapped);
    return real * (vf32)b + imaginary * i_times_b;
}

ALWAYS_INLINE vf64 multiply_c128(vf64 a, vf64 b) {
    vi64 odd = BY_LANE(vi64, i % 2 ? -1 : 0);
    vf64 real = SELECT(odd, swap_pairs(a), a);
    vf64 imaginary = SELECT(odd, a, swap_pairs(a));
    vf64 i_times_b = SELECT(odd, swap_pairs(b), -swap_pairs(b));
    return real * b + imaginary * i_times_b;
}

ROW(mul_c64, BINARY(8), multiply_c64((vu64)load(a), (vu64)load(b)))
ROW(mul_c128, BINARY(16), multiply_c128((vf64)load(a), (vf64)load(b)))

#define INTEGERS(name) [I8] = name##_8, [U8] = name##_8, [I32] = name##_32, [I64] = name##_64
#define FLOATS(name) [F16] = name##_f16, [BF16] = name##_bf16, [F32] = name##_f32, [F64] = name##_f64
#define NUMBERS(name) INTEGERS(name), FLOATS(name), [C64] = name##_c64, [C128] = name##_c128

const row_fn add_rows[SLOT_COUNT] = {NUMBERS(add)};
const row_fn mul_rows[SLOT_COUNT] = {NUMBERS(mul)};

PREPARE_FROM_TABLE(add, add_rows)
PREPARE_ROWS(sub, NUMBERS(sub))
PREPARE_FROM_TABLE(mul, mul_rows)
PREPARE_ROWS(float_div, FLOATS(div))

static tn_status prepare_div(const tn_call *call, tn_prepared *prepared) {
    if (tn_dtype_is_float(call->inputs[0]->dtype))
        return prepare_float_div(call, prepared);
    return prepare_integer_div(call, prepared);
}

SIMD_KERNEL(add, prepare_add, map_run_row, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES);
SIMD_KERNEL(sub, prepare_sub, map_run_row, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES);
SIMD_KERNEL(mul, prepare_mul, map_run_row, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES);
SIMD_KERNEL(div, prepare_div, map_run_row, TN_INTEGERS, TN_FLOATS);
