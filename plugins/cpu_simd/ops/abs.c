/* abs: y = |x|, which for a complex x is the modulus. */
#include <float.h>

#include "../engine/map.h"
#include "../engine/vec_transpose.h"

/* The lowest integer wraps to itself. */
#define INTEGER_ABS(type, unsigned_type)                                                                     \
    SELECT((type)load(a) < 0, -(unsigned_type)load(a), (unsigned_type)load(a))
ROW(abs_i8, UNARY(1, 1), INTEGER_ABS(vi8, vu8))
ROW(abs_u8, UNARY(1, 1), load(a))
ROW(abs_i32, UNARY(4, 4), INTEGER_ABS(vi32, vu32))
ROW(abs_i64, UNARY(8, 8), INTEGER_ABS(vi64, vu64))
ROW(abs_half, UNARY(2, 2), (vu16)load(a) & HALF_ABS_MASK)
ROW(abs_f32, UNARY(4, 4), (vu32)load(a) & INT32_MAX)
ROW(abs_f64, UNARY(8, 8), (vu64)load(a) & INT64_MAX)

/* hypot(re, im) = p sqrt((re / p)^2 + (im / p)^2). p is a power of two near the larger part, so that no
 * square overflows or underflows. Near the top of the range, the last bit decides whether the result is
 * infinite, so libm computes those lanes. An infinite part gives infinity, even beside a NaN. */
#define MODULUS(name, real, bits, size, suffix, fraction_bits, min_scale, max_scale)                         \
    ALWAYS_INLINE real name(const char *source) {                                                            \
        vu8 first = load(source);                                                                            \
        vu8 second = load(source + VECTOR_BYTES);                                                            \
        bits magnitude = ~(bits){0} >> 1;                                                                    \
        real re = (real)((bits)unzip_lanes(first, second, size, false) & magnitude);                         \
        real im = (real)((bits)unzip_lanes(first, second, size, true) & magnitude);                          \
                                                                                                             \
        real largest = min_##suffix(max_##suffix(max_##suffix(re, im), SPLAT(real, min_scale)),              \
                                    SPLAT(real, max_scale));                                                 \
        bits power = (bits)largest >> (fraction_bits) << (fraction_bits);                                    \
        real inverse = (real)(2 * (bits)SPLAT(real, 1) - power);                                             \
        real x = re * inverse;                                                                               \
        real y = im * inverse;                                                                               \
        real modulus = sqrt_##suffix(madd_##suffix(x, x, y * y)) * (real)power;                              \
                                                                                                             \
        if (any_bit((vu8)(modulus >= 3 * (max_scale))))                                                      \
            modulus = BY_LANE(real, modulus[i] >= 3 * (max_scale)                                            \
                                        ? (__typeof__(max_scale))hypot((double)re[i], (double)im[i])         \
                                        : modulus[i]);                                                       \
        return SELECT((re == INFINITY) | (im == INFINITY), SPLAT(real, INFINITY), modulus);                  \
    }
MODULUS(modulus_c64, vf32, vu32, 4, f32, F32_FRACTION_BITS, FLT_MIN, 0x1p126F)
MODULUS(modulus_c128, vf64, vu64, 8, f64, F64_FRACTION_BITS, DBL_MIN, 0x1p1022)

ROW(abs_c64, UNARY(4, 8), modulus_c64(a))
ROW(abs_c128, UNARY(8, 16), modulus_c128(a))

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    static const row_fn rows[SLOT_COUNT] = {
        [I8] = abs_i8,     [U8] = abs_u8,   [I32] = abs_i32, [I64] = abs_i64, [F16] = abs_half,
        [BF16] = abs_half, [F32] = abs_f32, [F64] = abs_f64, [C64] = abs_c64, [C128] = abs_c128};
    tn_dtype dtype = call->inputs[0]->dtype;
    return map_prepare_row(call, prepared, rows[slot_of(dtype)], tn_dtype_is_complex(dtype) ? 2 : 1);
}

SIMD_KERNEL(abs, prepare, map_run_row, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES);
