/* The vector layer: the compiler's vector types at the ISA's width, and the operations that C has no operator
 * for. A "piece" is 16 bytes of a vector, which x86 calls a 128-bit lane. */
#ifndef CPU_SIMD_VEC_H
#define CPU_SIMD_VEC_H

#include "simd.h"

#if defined(__AVX512F__)
#include <immintrin.h>
#define VECTOR_BYTES 64
#define X86(name) _mm512_##name
typedef __m512i native;
#elif defined(__AVX2__)
#include <immintrin.h>
#define VECTOR_BYTES 32
#define X86(name) _mm256_##name
typedef __m256i native;
#elif defined(__SSE2__)
#include <emmintrin.h>
#define VECTOR_BYTES 16
#define X86(name) _mm_##name
typedef __m128i native;
#else
#define VECTOR_BYTES 16
#endif

#define VECTOR_OF(type, bytes) type __attribute__((vector_size(bytes)))
typedef VECTOR_OF(int8_t, VECTOR_BYTES) vi8;
typedef VECTOR_OF(uint8_t, VECTOR_BYTES) vu8;
typedef VECTOR_OF(int16_t, VECTOR_BYTES) vi16;
typedef VECTOR_OF(uint16_t, VECTOR_BYTES) vu16;
typedef VECTOR_OF(int32_t, VECTOR_BYTES) vi32;
typedef VECTOR_OF(uint32_t, VECTOR_BYTES) vu32;
typedef VECTOR_OF(int64_t, VECTOR_BYTES) vi64;
typedef VECTOR_OF(uint64_t, VECTOR_BYTES) vu64;
typedef VECTOR_OF(float, VECTOR_BYTES) vf32;
typedef VECTOR_OF(double, VECTOR_BYTES) vf64;

enum { LANES16 = VECTOR_BYTES / 2, LANES32 = VECTOR_BYTES / 4, LANES64 = VECTOR_BYTES / 8 };

/* The IEEE 754 formats. */
enum {
    F16_FRACTION_BITS = 10,
    BF16_FRACTION_BITS = 7,
    F32_FRACTION_BITS = 23,
    F64_FRACTION_BITS = 52,
    F32_EXPONENT_BIAS = 127,
    F64_EXPONENT_BIAS = 1023,
    HALF_SIGN_BIT = 0x8000, /* "Half" means either f16 or bf16. */
    HALF_ABS_MASK = 0x7fff,
};

/* Adding a magic number rounds a small value to the nearest integer, ties to even, and leaves that integer in
 * the low bits of the sum. */
#define ROUND_MAGIC_F32 0x1.8p23F
#define ROUND_MAGIC_F64 0x1.8p52

/* The bits of the double 2^52. With an integer n below 2^52 in the fraction, the value is 2^52 + n. */
#define BITS_OF_2P52 0x4330000000000000

/* Broadcasts a scalar. Subtracting +0 keeps every value, -0 included. */
#define SPLAT(type, value) ((value) - (type){0})

/* Lanes of `yes` where `mask` is all ones, else of `no`. */
#define SELECT(mask, yes, no)                                                                                \
    ((__typeof__(yes))(((mask) & (__typeof__(mask))(yes)) | (~(mask) & (__typeof__(mask))(no))))

/* A vector whose lane `i` is `expression`. This is the portable form of most operations below. */
#define BY_LANE(type, expression)                                                                            \
    ({                                                                                                       \
        type lanes_ = {0};                                                                                   \
        for (size_t i = 0; i < sizeof lanes_ / sizeof lanes_[0]; i++)                                        \
            lanes_[i] = (expression);                                                                        \
        lanes_;                                                                                              \
    })

/* LANE_NUMBERS is iota: the constant vector 0, 1, 2, ... */
#define COUNT_2(first) (first), (first) + 1
#define COUNT_4(first) COUNT_2(first), COUNT_2((first) + 2)
#define COUNT_8(first) COUNT_4(first), COUNT_4((first) + 4)
#define COUNT_16(first) COUNT_8(first), COUNT_8((first) + 8)
#define COUNT_32(first) COUNT_16(first), COUNT_16((first) + 16)
#define COUNT_64(first) COUNT_32(first), COUNT_32((first) + 32)
#define LANE_NUMBERS(type)                                                                                   \
    ({                                                                                                       \
        static const __typeof__(((type){0})[0]) numbers_[] = {COUNT_64(0)};                                  \
        type lanes_;                                                                                         \
        memcpy(&lanes_, numbers_, sizeof lanes_);                                                            \
        lanes_;                                                                                              \
    })

/* Compile-time choices between an intrinsic and its portable form. IF_AVX2 includes AVX-512. */
#ifdef X86
#define IF_X86(fast, portable) fast
#else
#define IF_X86(fast, portable) portable
#endif
#ifdef __AVX2__
#define IF_AVX2(fast, portable) fast
#else
#define IF_AVX2(fast, portable) portable
#endif

/* The immediate of an x86 shuffle of four elements: the source of each element, from the lowest up. */
#define SHUFFLE_ORDER(e0, e1, e2, e3) ((e0) | (e1) << 2 | (e2) << 4 | (e3) << 6)

/* ---- Memory. No alignment is needed, except to stream. ---- */

ALWAYS_INLINE vu8 load(const void *source) {
    vu8 value;
    memcpy(&value, source, sizeof value);
    return value;
}

ALWAYS_INLINE void store(void *target, vu8 value) {
    memcpy(target, &value, sizeof value);
}

/* A masked load of `bytes`, which is a multiple of 4 and at most a vector. The other lanes are 0. */
ALWAYS_INLINE vu8 load_words(const void *source, int64_t bytes) {
#if VECTOR_BYTES == 64
    return (vu8)_mm512_maskz_loadu_epi32((__mmask16)((1U << bytes / 4) - 1), source);
#elif VECTOR_BYTES == 32
    return (vu8)_mm256_maskload_epi32(source, (native)((vi32){0, 4, 8, 12, 16, 20, 24, 28} < (int32_t)bytes));
#else
    vu32 words = {0};
    for (int64_t i = 0; i < bytes / 4; i++)
        memcpy((char *)&words + 4 * i, (const char *)source + 4 * i, 4);
    return (vu8)words;
#endif
}

/* Stores `bytes`, which is a multiple of 4 and less than a vector. AVX2 stores 16, 8 and 4 bytes in turn,
 * since its masked store is very slow on some processors. */
ALWAYS_INLINE void store_words(void *target, vu8 value, int64_t bytes) {
#if VECTOR_BYTES == 64
    _mm512_mask_storeu_epi32(target, (__mmask16)((1U << bytes / 4) - 1), (native)value);
#else
    typedef VECTOR_OF(uint64_t, 16) piece;
    char *next = target;
    piece rest = {((vu64)value)[0], ((vu64)value)[1]};

    if (bytes & 16) {
        memcpy(next, &rest, 16);
        rest = (piece){((vu64)value)[LANES64 - 2], ((vu64)value)[LANES64 - 1]};
        next += 16;
    }

    uint64_t word = rest[0];
    if (bytes & 8) {
        memcpy(next, &word, 8);
        word = rest[1];
        next += 8;
    }

    if (bytes & 4)
        memcpy(next, &word, 4);
#endif
}

/* Like load_words and store_words, for any number of bytes. */
ALWAYS_INLINE vu8 load_part(const void *source, int64_t bytes) {
#if VECTOR_BYTES == 64
    uint64_t byte_mask = bytes >= 64 ? ~0ULL : (1ULL << bytes) - 1;
    return (vu8)_mm512_maskz_loadu_epi8(byte_mask, source);
#elif VECTOR_BYTES == 32
    /* AVX2 masks only whole words, so the last 1 to 3 bytes are assembled by hand. */
    vu32 words = (vu32)load_words(source, bytes & ~3);
    uint32_t last_word = 0;
    for (int64_t i = bytes & ~3; i < bytes; i++)
        last_word |= (uint32_t)((const uint8_t *)source)[i] << 8 * (i & 3);
    vu32 is_last = (vu32)((vi32){0, 1, 2, 3, 4, 5, 6, 7} == (int32_t)(bytes >> 2));
    return (vu8)(bytes & 3 ? words | (is_last & last_word) : words);
#else
    vu8 value = {0};
    memcpy(&value, source, (size_t)bytes);
    return value;
#endif
}

ALWAYS_INLINE void store_part(void *target, vu8 value, int64_t bytes) {
#if VECTOR_BYTES == 64
    _mm512_mask_storeu_epi8(target, (1ULL << bytes) - 1, (native)value);
#else
    store_words(target, value, bytes & ~3);
    for (int64_t i = bytes & ~3; i < bytes; i++)
        ((uint8_t *)target)[i] = value[i];
#endif
}

/* Broadcasts an element of 1, 2, 4, 8 or 16 bytes from memory. */
ALWAYS_INLINE vu8 broadcast_element(const char *element, size_t size) {
    uint64_t low = 0, high;
#define READ(bytes) (memcpy(&low, element, bytes), low)
    if (size == 16) {
        memcpy(&low, element, 8);
        memcpy(&high, element + 8, 8);
        return (vu8)BY_LANE(vu64, i % 2 ? high : low);
    }

    switch (size) {
    case 1:
        return SPLAT(vu8, (uint8_t)READ(1));
    case 2:
        return (vu8)SPLAT(vu16, (uint16_t)READ(2));
    case 4:
        return (vu8)SPLAT(vu32, (uint32_t)READ(4));
    default:
        return (vu8)SPLAT(vu64, READ(8));
    }
#undef READ
}

/* Gathers a vector from pieces that lie `stride` bytes apart. store_pieces scatters them. */
ALWAYS_INLINE vu8 load_pieces(const char *source, int64_t stride) {
#define PIECE(index) _mm_loadu_si128((const __m128i *)(source + (index)*stride))
#if VECTOR_BYTES == 64
    native pieces = _mm512_inserti32x4(_mm512_castsi128_si512(PIECE(0)), PIECE(1), 1);
    return (vu8)_mm512_inserti32x4(_mm512_inserti32x4(pieces, PIECE(2), 2), PIECE(3), 3);
#elif VECTOR_BYTES == 32
    return (vu8)_mm256_set_m128i(PIECE(1), PIECE(0));
#else
    (void)stride;
    return load(source);
#endif
#undef PIECE
}

ALWAYS_INLINE void store_pieces(char *target, int64_t stride, vu8 value) {
    typedef VECTOR_OF(uint64_t, 16) piece;
    UNROLLED for (int64_t i = 0; i < VECTOR_BYTES / 16; i++) {
        piece bytes = {((vu64)value)[2 * i], ((vu64)value)[2 * i + 1]};
        memcpy(target + i * stride, &bytes, sizeof bytes);
    }
}

/* A non-temporal store, to an aligned target. A task that streams must end with store_fence. */
ALWAYS_INLINE void store_streaming(void *target, vu8 value) {
#if VECTOR_BYTES == 64
    _mm512_stream_si512(target, (native)value);
#elif VECTOR_BYTES == 32
    _mm256_stream_si256(target, (native)value);
#else
    IF_X86(_mm_stream_si128(target, (native)value), store(target, value));
#endif
}

ALWAYS_INLINE void store_fence(void) {
    IF_X86(_mm_sfence(), (void)0);
}

/* The sum may point outside any object, so it is computed as an integer. */
ALWAYS_INLINE void prefetch_to_l2(const void *base, int64_t offset) {
    __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)offset), 0, 2);
}

/* Like prefetch_to_l2, for data that is wanted sooner. */
ALWAYS_INLINE void prefetch_to_l1(const void *base, int64_t offset) {
    __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)offset), 0, 3);
}

/* ---- Arithmetic ---- */

/* a b + c, always fused: for results that must have the same bits on every ISA. */
ALWAYS_INLINE vf32 fma_f32(vf32 a, vf32 b, vf32 c) {
    return IF_AVX2(X86(fmadd_ps)(a, b, c), BY_LANE(vf32, fmaf(a[i], b[i], c[i])));
}

ALWAYS_INLINE vf64 fma_f64(vf64 a, vf64 b, vf64 c) {
    return IF_AVX2(X86(fmadd_pd)(a, b, c), BY_LANE(vf64, fma(a[i], b[i], c[i])));
}

/* a b + c, fused from AVX2 on, where FMA is an instruction. */
ALWAYS_INLINE vf32 madd_f32(vf32 a, vf32 b, vf32 c) {
    return IF_AVX2(fma_f32(a, b, c), a * b + c);
}

ALWAYS_INLINE vf64 madd_f64(vf64 a, vf64 b, vf64 c) {
    return IF_AVX2(fma_f64(a, b, c), a * b + c);
}

/* Horner's rule for a polynomial in the vector x. The coefficients come highest power first. `multiply_add`
 * is an fma or a madd function. */
#define HORNER(multiply_add, x, ...)                                                                         \
    ({                                                                                                       \
        const __typeof__((x)[0]) coefficients_[] = {__VA_ARGS__};                                            \
        __typeof__(x) acc_ = SPLAT(__typeof__(x), coefficients_[0]);                                         \
        _Pragma("GCC unroll 32") for (size_t i_ = 1; i_ < sizeof coefficients_ / sizeof coefficients_[0];    \
                                      i_++) {                                                                \
            acc_ = multiply_add(acc_, x, SPLAT(__typeof__(x), coefficients_[i_]));                           \
        }                                                                                                    \
        acc_;                                                                                                \
    })

ALWAYS_INLINE vf32 sqrt_f32(vf32 a) {
    return IF_X86(X86(sqrt_ps)(a), BY_LANE(vf32, sqrtf(a[i])));
}

ALWAYS_INLINE vf64 sqrt_f64(vf64 a) {
    return IF_X86(X86(sqrt_pd)(a), BY_LANE(vf64, sqrt(a[i])));
}

/* As on x86, these four return `b` if either operand is NaN, or if both are zeros. */
ALWAYS_INLINE vf32 min_f32(vf32 a, vf32 b) {
    return IF_X86(X86(min_ps)(a, b), SELECT(a < b, a, b));
}

ALWAYS_INLINE vf32 max_f32(vf32 a, vf32 b) {
    return IF_X86(X86(max_ps)(a, b), SELECT(a > b, a, b));
}

ALWAYS_INLINE vf64 min_f64(vf64 a, vf64 b) {
    return IF_X86(X86(min_pd)(a, b), SELECT(a < b, a, b));
}

ALWAYS_INLINE vf64 max_f64(vf64 a, vf64 b) {
    return IF_X86(X86(max_pd)(a, b), SELECT(a > b, a, b));
}

/* The full product of each lane's low 32 bits. */
ALWAYS_INLINE vu64 multiply_wide(vu64 a, vu64 b) {
    return IF_X86((vu64)X86(mul_epu32)((native)a, (native)b), (a & UINT32_MAX) * (b & UINT32_MAX));
}

/* ---- Shuffles and tests ---- */

/* Exchanges the 32-bit halves of each 64-bit lane. */
ALWAYS_INLINE vu64 swap_halves(vu64 a) {
    return IF_X86((vu64)X86(shuffle_epi32)((native)a, SHUFFLE_ORDER(1, 0, 3, 2)), a << 32 | a >> 32);
}

/* Exchanges lanes 2i and 2i + 1: the real and imaginary parts of complex numbers. */
ALWAYS_INLINE vf64 swap_pairs(vf64 a) {
    return IF_X86((vf64)X86(shuffle_epi32)((native)a, SHUFFLE_ORDER(2, 3, 0, 1)), BY_LANE(vf64, a[i ^ 1]));
}

/* Exchanges neighbouring groups of `bytes`, a power of two up to half a vector. This is the butterfly step of
 * a horizontal reduction. */
ALWAYS_INLINE vu8 swap_neighbours(vu8 a, int bytes) {
    switch (bytes) {
    case 1:
        return (vu8)((vu16)a << 8 | (vu16)a >> 8);
    case 2:
        return (vu8)((vu32)a << 16 | (vu32)a >> 16);
    case 4:
        return (vu8)swap_halves((vu64)a);
#if VECTOR_BYTES == 64
    case 16:
        return (vu8)_mm512_shuffle_i32x4((native)a, (native)a, SHUFFLE_ORDER(1, 0, 3, 2));
    case 32:
        return (vu8)_mm512_shuffle_i32x4((native)a, (native)a, SHUFFLE_ORDER(2, 3, 0, 1));
#elif VECTOR_BYTES == 32
    case 16:
        return (vu8)_mm256_permute4x64_epi64((native)a, SHUFFLE_ORDER(2, 3, 0, 1));
#endif
    default:
        return (vu8)swap_pairs((vf64)a);
    }
}

ALWAYS_INLINE bool any_bit(vu8 a) {
#if VECTOR_BYTES == 64
    return _mm512_test_epi32_mask((native)a, (native)a) != 0;
#elif VECTOR_BYTES == 32
    return !_mm256_testz_si256((native)a, (native)a);
#else
    return (((vu64)a)[0] | ((vu64)a)[1]) != 0;
#endif
}

/* x86's unpack: within each piece, interleaves the `size`-byte elements from the low or the high halves of a
 * and b. */
ALWAYS_INLINE vu8 interleave(vu8 a, vu8 b, size_t size, bool high) {
#ifdef X86
#define UNPACK(bits)                                                                                         \
    (vu8)(high ? X86(unpackhi_epi##bits)((native)a, (native)b)                                               \
               : X86(unpacklo_epi##bits)((native)a, (native)b))
    switch (size) {
    case 1:
        return UNPACK(8);
    case 2:
        return UNPACK(16);
    case 4:
        return UNPACK(32);
    default:
        return UNPACK(64);
    }
#undef UNPACK
#else
    vu8 result = {0};
    for (size_t i = 0; i < VECTOR_BYTES; i++) {
        size_t element = i / size;
        vu8 source = element % 2 ? b : a;
        result[i] = source[8 * high + element / 2 * size + i % size];
    }
    return result;
#endif
}

#endif
