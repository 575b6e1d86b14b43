/* Philox4x32-10 and the Box-Muller transform on vectors. They follow <tenon/kernel/gaussian.h> operation for
 * operation, and so give the same bits. Each 64-bit lane computes a Philox block. */
#ifndef CPU_SIMD_GAUSSIAN_MATH_H
#define CPU_SIMD_GAUSSIAN_MATH_H

#include <tenon/kernel/gaussian.h>

#include "../engine/vec.h"

/* Philox is a long chain of dependent multiplies, so several independent vectors hide each other's
 * latency. */
enum { CHAINS = VECTOR_BYTES == 64 ? 4 : 3 };

#define EACH_CHAIN UNROLLED for (int chain = 0; chain < CHAINS; chain++)

/* The four 32-bit words of a block are in the low halves of the lanes. The high halves are garbage. */
typedef struct philox_state {
    vu64 w0, w1, w2, w3;
} philox_state;

typedef struct round_keys {
    vu64 k0[TN_PHILOX_ROUNDS], k1[TN_PHILOX_ROUNDS];
} round_keys;

static inline void key_schedule(uint64_t seed, round_keys *keys) {
    for (uint64_t round = 0; round < TN_PHILOX_ROUNDS; round++) {
        keys->k0[round] = SPLAT(vu64, seed + round * TN_PHILOX_W0);
        keys->k1[round] = SPLAT(vu64, (seed >> 32) + round * TN_PHILOX_W1);
    }
}

ALWAYS_INLINE philox_state counter_of(vu64 block, vu64 lane) {
    return (philox_state){.w0 = block, .w1 = swap_halves(block), .w2 = lane, .w3 = lane >> 32};
}

ALWAYS_INLINE void philox(philox_state state[CHAINS], const round_keys *keys) {
    UNROLLED for (int round = 0; round < TN_PHILOX_ROUNDS; round++) {
        EACH_CHAIN {
            philox_state in = state[chain];
            vu64 p0 = multiply_wide(in.w0, SPLAT(vu64, TN_PHILOX_M0));
            vu64 p1 = multiply_wide(in.w2, SPLAT(vu64, TN_PHILOX_M1));
            state[chain] = (philox_state){.w0 = swap_halves(p1) ^ in.w1 ^ keys->k0[round],
                                          .w1 = p1,
                                          .w2 = swap_halves(p0) ^ in.w3 ^ keys->k1[round],
                                          .w3 = p0};
        }
    }
}

/* The two results of Box-Muller, which go to a block's even and odd slots. */
typedef struct normal_pair {
    vu8 even, odd;
} normal_pair;

/* Before AVX-512 there is no unsigned conversion, so the 16-bit halves are converted separately. */
ALWAYS_INLINE vf32 u32_to_f32(vu32 a) {
#if VECTOR_BYTES == 64
    return __builtin_convertvector(a, vf32);
#else
    return madd_f32(__builtin_convertvector((vi32)(a >> 16), vf32), SPLAT(vf32, 65536.0F),
                    __builtin_convertvector((vi32)(a & 0xffff), vf32));
#endif
}

/* Exact for integers below 2^53. */
ALWAYS_INLINE vf64 u53_to_f64(vu64 a) {
#if VECTOR_BYTES == 64
    return __builtin_convertvector(a, vf64);
#else
    /* Put the high and the low 32 bits in the fractions of 2^84 and 2^52, and subtract those powers. */
    const uint64_t bits_of_2p84 = 0x4530000000000000;
    return ((vf64)(a >> 32 | bits_of_2p84) - (0x1p84 + 0x1p52)) + (vf64)((a & UINT32_MAX) | BITS_OF_2P52);
#endif
}

/* Interleaves the low halves of a's lanes and of b's. */
ALWAYS_INLINE vu32 join_words(vu64 a, vu64 b) {
#if VECTOR_BYTES == 64
    return (vu32)_mm512_mask_shuffle_epi32((native)a, 0xaaaa, (native)b, SHUFFLE_ORDER(1, 0, 3, 2));
#else
    return (vu32)((a & UINT32_MAX) | b << 32);
#endif
}

/* From uniform numbers u and v, which come from the integers a and b:
 *
 *     radius = sqrt(-2 ln u)
 *     even = radius sin(2 pi v) std + mean
 *     odd = radius cos(2 pi v) std + mean */
ALWAYS_INLINE normal_pair box_muller_f32(philox_state block, vf32 mean, vf32 std) {
    const uint32_t fraction_mask = (1U << F32_FRACTION_BITS) - 1;
    const uint32_t sign = 1U << 31;
    vu32 a = join_words(block.w0, block.w2);
    vu32 b = join_words(block.w1, block.w3);

    /* u = (1 + f) / 2^halvings. `halvings` stays in the exponent's field, so it is 2^23 times too large. */
    vu32 u = (vu32)fma_f32(u32_to_f32(a), SPLAT(vf32, 0x1p-32F), SPLAT(vf32, 0x1p-33F));
    vu32 halvings = (TN_SQRT_HALF_BITS_F32 + fraction_mask - u) & ~fraction_mask;
    vf32 f = (vf32)(u + halvings) - 1.0F;
    vf32 exponent_term = __builtin_convertvector((vi32)halvings, vf32) * (TN_TWO_LN2_F32 * 0x1p-23F);
    vf32 radius = sqrt_f32(fma_f32(f, HORNER(fma_f32, f, TN_GAUSSIAN_LOG_F32), exponent_term));

    /* 2 pi v = quadrant pi / 2 + x pi / 4, with |x| < 1. */
    vu32 quadrant = b + (1U << 29); /* In the top two bits. */
    vu32 odd = quadrant + quadrant; /* In the top bit. */
    vf32 x = __builtin_convertvector((vi32)(b << 2 | 2), vf32) * 0x1p-31F;
    vf32 xx = x * x;
    vf32 sine = x * HORNER(fma_f32, xx, TN_GAUSSIAN_SIN_F32);
    vf32 cosine = HORNER(fma_f32, xx, TN_GAUSSIAN_COS_F32);

    /* Rotate by the quadrant. */
    radius = (vf32)((vu32)radius ^ (quadrant & sign));
    vi32 is_odd_quadrant = (vi32)odd < 0;
    return (normal_pair){.even = (vu8)fma_f32(radius * SELECT(is_odd_quadrant, cosine, sine), std, mean),
                         .odd = (vu8)fma_f32(radius * SELECT(is_odd_quadrant, -sine, cosine), std, mean)};
}

/* The same transform, with 53-bit integers a and b. */
ALWAYS_INLINE normal_pair box_muller_f64(philox_state block, vf64 mean, vf64 std) {
    const uint64_t fraction_mask = (1ULL << F64_FRACTION_BITS) - 1;
    const uint64_t bits_of_2 = 0x4000000000000000;
    vu64 a = (block.w0 & UINT32_MAX) ^ (block.w1 & UINT32_MAX) << 21;
    vu64 b = (block.w2 & UINT32_MAX) ^ block.w3 << 21;

    /* u = (1 + f) / 2^halvings. */
    vu64 u = (vu64)fma_f64(u53_to_f64(a), SPLAT(vf64, 0x1p-53), SPLAT(vf64, 0x1p-54));
    vu64 halvings = (TN_SQRT_HALF_BITS_F64 + fraction_mask - u) >> F64_FRACTION_BITS;
    vf64 f = (vf64)(u + (halvings << F64_FRACTION_BITS)) - 1.0;
    vf64 s = f / (2.0 + f);
    vf64 ss = s * s;
    vf64 exponent_term = ((vf64)(halvings | BITS_OF_2P52) - 0x1p52) * TN_TWO_LN2_F64;
    vf64 radius = sqrt_f64(fma_f64(s, HORNER(fma_f64, ss, TN_GAUSSIAN_LOG_F64), exponent_term));

    /* 2 pi v = quadrant pi / 2 + x pi / 4, with the quadrant in the top two bits. x + 3 is assembled as a
     * double from 2 to 4, which needs no integer conversion. */
    vu64 quadrant = (b + (1ULL << 50)) << 11;
    vf64 x = (vf64)((quadrant << 2 >> 12) | bits_of_2 | 1) - 3.0;
    vf64 xx = x * x;
    vf64 sine = x * HORNER(fma_f64, xx, TN_GAUSSIAN_SIN_F64);
    vf64 cosine = HORNER(fma_f64, xx, TN_GAUSSIAN_COS_F64);

    /* Rotate by the quadrant. */
    radius = (vf64)((vu64)radius ^ (quadrant & 1ULL << 63));
    vi64 is_odd_quadrant = (vi64)(quadrant + quadrant) < 0;
    return (normal_pair){.even = (vu8)fma_f64(radius * SELECT(is_odd_quadrant, cosine, sine), std, mean),
                         .odd = (vu8)fma_f64(radius * SELECT(is_odd_quadrant, -sine, cosine), std, mean)};
}

#endif
