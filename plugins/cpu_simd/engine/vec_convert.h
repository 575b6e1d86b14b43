/* Widening loads into 32-bit lanes, and narrowing back. The results equal those of
 * <tenon/kernel/convert.h>. */
#ifndef CPU_SIMD_VEC_CONVERT_H
#define CPU_SIMD_VEC_CONVERT_H

#include "vec.h"

/* Loads of a half and a quarter of a vector. */
#if VECTOR_BYTES == 64
#define HALF_AT(source) _mm256_loadu_si256((const __m256i *)(source))
#define QUARTER_AT(source) _mm_loadu_si128((const __m128i *)(source))
#elif VECTOR_BYTES == 32
#define HALF_AT(source) _mm_loadu_si128((const __m128i *)(source))
#define QUARTER_AT(source) _mm_loadl_epi64((const __m128i *)(source))
#endif

/* Each widening load reads LANES32 elements. */
ALWAYS_INLINE vu32 widen_u16(const void *source) {
    return (vu32)IF_AVX2(X86(cvtepu16_epi32)(HALF_AT(source)),
                         interleave(load_part(source, 8), (vu8){0}, 2, false));
}

ALWAYS_INLINE vi32 widen_u8(const void *source) {
    return (vi32)IF_AVX2(
        X86(cvtepu8_epi32)(QUARTER_AT(source)),
        interleave(interleave(load_part(source, 4), (vu8){0}, 1, false), (vu8){0}, 2, false));
}

ALWAYS_INLINE vi32 widen_i8(const void *source) {
    return IF_AVX2((vi32)X86(cvtepi8_epi32)(QUARTER_AT(source)), (widen_u8(source) ^ 128) - 128);
}

/* The low 16 bits of the lanes of a, then of b. */
ALWAYS_INLINE vu8 narrow_to_16(vu32 a, vu32 b) {
#if VECTOR_BYTES == 64
    return (vu8)_mm512_permutex2var_epi16((native)a, (native)BY_LANE(vu16, (uint16_t)(2 * i)), (native)b);
#elif VECTOR_BYTES == 32
    return (vu8)_mm256_permute4x64_epi64(_mm256_packus_epi32((native)(a & 0xffff), (native)(b & 0xffff)),
                                         SHUFFLE_ORDER(0, 2, 1, 3));
#else
    return (vu8)IF_X86(_mm_packs_epi32((native)((vi32)(a << 16) >> 16), (native)((vi32)(b << 16) >> 16)),
                       BY_LANE(vu16, (uint16_t)(i < 4 ? a : b)[i % 4]));
#endif
}

#ifdef X86
/* The pack instructions work within each piece. For bytes packed from four vectors, this puts the groups of
 * four back in order. */
ALWAYS_INLINE vu8 in_lane_order(native bytes) {
#if VECTOR_BYTES == 64
    bytes =
        _mm512_permutexvar_epi32((native)(vu32){0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15}, bytes);
#elif VECTOR_BYTES == 32
    bytes = _mm256_permutevar8x32_epi32(bytes, (native)(vu32){0, 4, 1, 5, 2, 6, 3, 7});
#endif
    return (vu8)bytes;
}
#endif

/* The low 8 bits of the lanes of four vectors. */
ALWAYS_INLINE vu8 narrow_to_8(const vu32 parts[4]) {
#ifdef X86
    return in_lane_order(
        X86(packus_epi16)(X86(packs_epi32)((native)(parts[0] & 255), (native)(parts[1] & 255)),
                          X86(packs_epi32)((native)(parts[2] & 255), (native)(parts[3] & 255))));
#else
    return BY_LANE(vu8, (uint8_t)parts[i / 4][i % 4]);
#endif
}

ALWAYS_INLINE vf32 widen_f16(const void *source) {
#ifdef __AVX2__
    return X86(cvtph_ps)(HALF_AT(source));
#else
    enum { F16_MIN_NORMAL = 0x400, F16_INFINITY = 0x7c00, F16_EXPONENT_BIAS = 15 };
    enum { REBIAS = (F32_EXPONENT_BIAS - F16_EXPONENT_BIAS) << F32_FRACTION_BITS };
    vu32 half = widen_u16(source);
    vi32 magnitude = (vi32)(half & HALF_ABS_MASK);

    /* Rebiasing twice takes the exponent of an infinity or a NaN to all ones. */
    vi32 normal = (magnitude << (F32_FRACTION_BITS - F16_FRACTION_BITS)) + REBIAS +
                  ((magnitude >= F16_INFINITY) & REBIAS);
    vi32 subnormal = (vi32)(__builtin_convertvector(magnitude, vf32) * 0x1p-24F);
    vu32 sign = (half & HALF_SIGN_BIT) << 16;
    return (vf32)((vu32)SELECT(magnitude < F16_MIN_NORMAL, subnormal, normal) | sign);
#endif
}

ALWAYS_INLINE vf32 widen_bf16(const void *source) {
    return (vf32)(widen_u16(source) << 16);
}

/* Maps 16-bit floats to integers in the same order, from sign and magnitude to two's complement, so that
 * comparing them needs no widening. Both zeros give 0. */
ALWAYS_INLINE vi16 order_key(vi16 x) {
    return ((x & HALF_ABS_MASK) ^ (x >> 15)) - (x >> 15);
}

/* The bits of +infinity in f16 or bf16. */
ALWAYS_INLINE int16_t half_infinity(tn_dtype dtype) {
    return dtype == TN_F16 ? 0x7c00 : 0x7f80;
}

ALWAYS_INLINE vi16 half_is_nan(vi16 x, tn_dtype dtype) {
    return (x & HALF_ABS_MASK) > half_infinity(dtype);
}

/* Rounds to bf16, ties to even, in the low 16 bits of each lane. The instruction vcvtneps2bf16 is not used,
 * because it flushes subnormals. */
ALWAYS_INLINE vu32 bf16_bits(vf32 value) {
    vu32 bits = (vu32)value;
    vu32 quiet_nan = bits | 1 << (F32_FRACTION_BITS - 1);
    vu32 rounded = bits + 0x7fff + (bits >> 16 & 1);
    return SELECT(value != value, quiet_nan, rounded) >> 16;
}

ALWAYS_INLINE vu8 narrow_to_f16(vf32 a, vf32 b) {
#if VECTOR_BYTES == 64
    return (vu8)_mm512_inserti64x4(_mm512_castsi256_si512(_mm512_cvtps_ph(a, 0)), _mm512_cvtps_ph(b, 0), 1);
#elif VECTOR_BYTES == 32
    return (vu8)_mm256_set_m128i(_mm256_cvtps_ph(b, 0), _mm256_cvtps_ph(a, 0));
#else
    return (vu8)BY_LANE(vu16, tn_f32_to_f16((i < 4 ? a : b)[i % 4]));
#endif
}

/* Reads LANES32 elements of f16, bf16 or f32. */
ALWAYS_INLINE vf32 load_as_f32(const void *source, tn_dtype dtype) {
    switch (dtype) {
    case TN_F16:
        return widen_f16(source);
    case TN_BF16:
        return widen_bf16(source);
    default:
        return (vf32)load(source);
    }
}

/* Reads LANES32 elements of bool, i8, u8 or i32. */
ALWAYS_INLINE vi32 load_as_i32(const void *source, tn_dtype dtype) {
    switch (dtype) {
    case TN_I32:
        return (vi32)load(source);
    case TN_I8:
        return widen_i8(source);
    case TN_U8:
        return widen_u8(source);
    default:
        return -(widen_u8(source) != 0);
    }
}

/* Reads LANES32 elements of any dtype that load_as_f32 or load_as_i32 takes. An i32 is rounded. */
ALWAYS_INLINE vf32 load_any_as_f32(const void *source, tn_dtype dtype) {
    if (tn_dtype_is_float(dtype))
        return load_as_f32(source, dtype);
    return __builtin_convertvector(load_as_i32(source, dtype), vf32);
}

/* Rounds the lanes of a, then of b, to f16 or bf16. */
ALWAYS_INLINE vu8 narrow_to_half(vf32 a, vf32 b, tn_dtype dtype) {
    if (dtype == TN_F16)
        return narrow_to_f16(a, b);
    return narrow_to_16(bf16_bits(a), bf16_bits(b));
}

/* Half-width vectors, with as many lanes as a vf64. */
typedef VECTOR_OF(float, VECTOR_BYTES / 2) half_vf32;
typedef VECTOR_OF(int32_t, VECTOR_BYTES / 2) half_vi32;

/* Reads LANES64 elements. */
ALWAYS_INLINE vf64 widen_f32(const void *source) {
    half_vf32 half;
    memcpy(&half, source, sizeof half);
    return IF_AVX2(X86(cvtps_pd)(half), __builtin_convertvector(half, vf64));
}

ALWAYS_INLINE vf64 widen_f32_half(vf32 both, bool high) {
#if VECTOR_BYTES == 64
    return _mm512_cvtps_pd(high ? _mm512_extractf32x8_ps(both, 1) : _mm512_castps512_ps256(both));
#elif VECTOR_BYTES == 32
    return _mm256_cvtps_pd(high ? _mm256_extractf128_ps(both, 1) : _mm256_castps256_ps128(both));
#else
    return (vf64){both[high ? 2 : 0], both[high ? 3 : 1]};
#endif
}

ALWAYS_INLINE vf32 join_halves(half_vf32 low, half_vf32 high) {
#if VECTOR_BYTES == 64
    return _mm512_insertf32x8(_mm512_castps256_ps512(low), high, 1);
#elif VECTOR_BYTES == 32
    return _mm256_set_m128(high, low);
#else
    return (vf32){low[0], low[1], high[0], high[1]};
#endif
}

/* Reads LANES32 doubles. */
ALWAYS_INLINE vf32 narrow_f64(const char *source) {
    return join_halves(__builtin_convertvector((vf64)load(source), half_vf32),
                       __builtin_convertvector((vf64)load(source + VECTOR_BYTES), half_vf32));
}

/* Rounds to nearest, ties to even, and leaves the integer in the low bits. |value| must be below 2^22. */
ALWAYS_INLINE vu32 round_to_low_bits(vf32 value) {
    return (vu32)(value + ROUND_MAGIC_F32);
}

#endif
