/* <tenon/kernel/gaussian.h> on vectors, operation for operation. A 64-bit lane holds one Philox block. */
#ifndef CPU_SIMD_GAUSSIAN_MATH_H
#define CPU_SIMD_GAUSSIAN_MATH_H

#include <tenon/kernel/gaussian.h>

#include "../engine/vec.h"

/* Philox is one long chain of dependent multiplies, so several vectors go through it side by side. */
enum { CHAINS = VECTOR_BYTES == 64 ? 4 : 3 };

#define EACH_CHAIN UNROLLED for (int chain = 0; chain < CHAINS; chain++)

/* The words are in the low halves of the lanes. The high halves hold leftovers. */
typedef struct words {
    vu64 w0, w1, w2, w3;
} words;

typedef struct round_keys {
    vu64 k0[TN_PHILOX_ROUNDS], k1[TN_PHILOX_ROUNDS];
} round_keys;

static inline void expand_seed(uint64_t seed, round_keys *keys) {
    for (uint64_t round = 0; round < TN_PHILOX_ROUNDS; round++) {
        keys->k0[round] = SPLAT(vu64, seed + round * TN_PHILOX_W0);
        keys->k1[round] = SPLAT(vu64, (seed >> 32) + round * TN_PHILOX_W1);
    }
}

ALWAYS_INLINE words counter_of(vu64 block, vu64 lane) {
    return (words){.w0 = block, .w1 = swap_halves(block), .w2 = lane, .w3 = lane >> 32};
}

ALWAYS_INLINE void philox(words state[CHAINS], const round_keys *keys) {
    UNROLLED for (int round = 0; round < TN_PHILOX_ROUNDS; round++) EACH_CHAIN {
        words in = state[chain];
        vu64 p0 = multiply_wide(in.w0, SPLAT(vu64, TN_PHILOX_M0));
        vu64 p1 = multiply_wide(in.w2, SPLAT(vu64, TN_PHILOX_M1));
        state[chain] = (words){.w0 = swap_halves(p1) ^ in.w1 ^ keys->k0[round],
                               .w1 = p1,
                               .w2 = swap_halves(p0) ^ in.w3 ^ keys->k1[round],
                               .w3 = p0};
    }
}

/* Values of even slots and of odd slots. */
typedef struct pair {
    vu8 even, odd;
} pair;

ALWAYS_INLINE vf32 from_u32(vu32 a) {
#if VECTOR_BYTES == 64
    return __builtin_convertvector(a, vf32);
#else
    return madd_f32(__builtin_convertvector((vi32)(a >> 16), vf32), SPLAT(vf32, 65536.0F),
                    __builtin_convertvector((vi32)(a & 0xffff), vf32));
#endif
}

/* Exact for integers below 2^53. */
ALWAYS_INLINE vf64 from_u53(vu64 a) {
#if VECTOR_BYTES == 64
    return __builtin_convertvector(a, vf64);
#else
    return ((vf64)(a >> 32 | 0x4530000000000000) - 0x1.00000001p84) +
           (vf64)((a & UINT32_MAX) | 0x4330000000000000);
#endif
}

/* The low halves of a's lanes and of b's, side by side. */
ALWAYS_INLINE vu32 join_words(vu64 a, vu64 b) {
#if VECTOR_BYTES == 64
    return (vu32)_mm512_mask_shuffle_epi32((native)a, 0xaaaa, (native)b, 0xb1);
#else
    return (vu32)((a & UINT32_MAX) | b << 32);
#endif
}

ALWAYS_INLINE pair box_muller_f32(words block, vf32 mean, vf32 std) {
    vu32 a = join_words(block.w0, block.w2);
    vu32 b = join_words(block.w1, block.w3);
    vu32 u = (vu32)fma_f32(from_u32(a), SPLAT(vf32, 0x1p-32F), SPLAT(vf32, 0x1p-33F));
    vu32 halvings = (TN_SQRT_HALF_BITS_F32 + 0x7fffff - u) & 0xff800000; /* Left in the exponent's place. */
    vf32 f = (vf32)(u + halvings) - 1.0F;
    vf32 whole = __builtin_convertvector((vi32)halvings, vf32) * (TN_TWO_LN2_F32 * 0x1p-23F);
    vf32 radius = sqrt_f32(fma_f32(f, HORNER(fma_f32, f, TN_GAUSSIAN_LOG_F32), whole));

    vu32 quadrant = b + 0x20000000; /* In the top two bits. */
    vu32 odd = quadrant + quadrant; /* In the top bit. */
    vf32 x = __builtin_convertvector((vi32)(b << 2 | 2), vf32) * 0x1p-31F;
    vf32 xx = x * x;
    vf32 sine = x * HORNER(fma_f32, xx, TN_GAUSSIAN_SIN_F32);
    vf32 cosine = HORNER(fma_f32, xx, TN_GAUSSIAN_COS_F32);
    radius = (vf32)((vu32)radius ^ (quadrant & 0x80000000));
    vi32 turned = (vi32)odd < 0;
    return (pair){.even = (vu8)fma_f32(radius * SELECT(turned, cosine, sine), std, mean),
                  .odd = (vu8)fma_f32(radius * SELECT(turned, -sine, cosine), std, mean)};
}

ALWAYS_INLINE pair box_muller_f64(words block, vf64 mean, vf64 std) {
    vu64 a = (block.w0 & UINT32_MAX) ^ (block.w1 & UINT32_MAX) << 21;
    vu64 b = (block.w2 & UINT32_MAX) ^ block.w3 << 21;
    vu64 u = (vu64)fma_f64(from_u53(a), SPLAT(vf64, 0x1p-53), SPLAT(vf64, 0x1p-54));
    vu64 halvings = (TN_SQRT_HALF_BITS_F64 + 0xfffffffffffffULL - u) >> 52;
    vf64 f = (vf64)(u + (halvings << 52)) - 1.0;
    vf64 s = f / (2.0 + f);
    vf64 ss = s * s;
    vf64 whole = ((vf64)(halvings | 0x4330000000000000) - 0x1p52) * TN_TWO_LN2_F64;
    vf64 radius = sqrt_f64(fma_f64(s, HORNER(fma_f64, ss, TN_GAUSSIAN_LOG_F64), whole));

    /* x is built as the fraction of a double from 2 to 4, which takes no integer conversion. */
    vu64 quadrant = (b + (1ULL << 50)) << 11;
    vf64 x = (vf64)((quadrant << 2 >> 12) | 0x4000000000000001) - 3.0;
    vf64 xx = x * x;
    vf64 sine = x * HORNER(fma_f64, xx, TN_GAUSSIAN_SIN_F64);
    vf64 cosine = HORNER(fma_f64, xx, TN_GAUSSIAN_COS_F64);
    radius = (vf64)((vu64)radius ^ (quadrant & 1ULL << 63));
    vi64 turned = (vi64)(quadrant + quadrant) < 0;
    return (pair){.even = (vu8)fma_f64(radius * SELECT(turned, cosine, sine), std, mean),
                  .odd = (vu8)fma_f64(radius * SELECT(turned, -sine, cosine), std, mean)};
}

#endif
