/* The arithmetic of products, on one vector of sums. Every kernel is written once over these functions.
 *
 * A step is one multiply-add of each lane. It takes one element of the inner axis, or four of 8 bits. */
#ifndef CPU_SIMD_ENGINE_GEMM_ARITHMETIC_H
#define CPU_SIMD_ENGINE_GEMM_ARITHMETIC_H

#include "../vec_convert.h"

/* f16 and bf16 have f32 sums. The last three multiply u8 by i8 into i32: without VNNI, without it for a b
 * that is narrow, and with it. */
typedef enum product_type {
    PRODUCT_F16,
    PRODUCT_BF16,
    PRODUCT_F32,
    PRODUCT_F64,
    PRODUCT_I32,
    PRODUCT_I64,
    PRODUCT_BYTES,
    PRODUCT_NARROW,
    PRODUCT_VNNI,
    PRODUCT_TYPES
} product_type;

/* The order of every sum: each block of so many steps starts from zero and takes its steps in rising order,
 * and the blocks are added in rising order. Changing it changes the bits of results. */
enum { BLOCK_STEPS = 256 };

ALWAYS_INLINE bool is_half(product_type type) {
    return type == PRODUCT_F16 || type == PRODUCT_BF16;
}

ALWAYS_INLINE bool is_bytes(product_type type) {
    return type == PRODUCT_BYTES || type == PRODUCT_NARROW || type == PRODUCT_VNNI;
}

/* The type once b has been widened to the sums' size. */
ALWAYS_INLINE product_type widened(product_type type) {
    return is_half(type) ? PRODUCT_F32 : type;
}

ALWAYS_INLINE int64_t sum_size(product_type type) {
    return type == PRODUCT_F64 || type == PRODUCT_I64 ? 8 : 4;
}

ALWAYS_INLINE int64_t lane_count(product_type type) {
    return VECTOR_BYTES / sum_size(type);
}

ALWAYS_INLINE int64_t elements_per_step(product_type type) {
    return is_bytes(type) ? 4 : 1;
}

/* Without VNNI, a step takes its even bytes and then its odd ones, as pairs of 16-bit integers. That cannot
 * saturate, as the instruction for pairs of bytes does. */
ALWAYS_INLINE int64_t phase_count(product_type type) {
    return type == PRODUCT_BYTES ? 2 : 1;
}

/* The bytes of one step in a row of a, and in a column of b. */
ALWAYS_INLINE int64_t a_step_size(product_type type) {
    return phase_count(type) * sum_size(type);
}

ALWAYS_INLINE int64_t b_step_size(product_type type) {
    return is_half(type) ? 2 : sum_size(type);
}

ALWAYS_INLINE vu8 broadcast_a(product_type type, const char *step, int64_t phase) {
    switch (widened(type)) {
    case PRODUCT_F32:
        return (vu8)SPLAT(vf32, *(const float *)step);
    case PRODUCT_F64:
        return (vu8)SPLAT(vf64, *(const double *)step);
    case PRODUCT_I64:
        return (vu8)SPLAT(vu64, *(const uint64_t *)step);
    default: {
        uint32_t word;
        memcpy(&word, step + 4 * phase, sizeof word);
        return (vu8)SPLAT(vu32, word);
    }
    }
}

ALWAYS_INLINE vu8 load_b(product_type type, const char *source) {
    if (type == PRODUCT_F16)
        return (vu8)widen_f16(source);
    if (type == PRODUCT_BF16)
        return (vu8)widen_bf16(source);
    return load(source);
}

/* `count` lanes, with zeros after them. */
ALWAYS_INLINE vu8 load_b_part(product_type type, const char *source, int64_t count) {
    if (!is_half(type))
        return load_words(source, count * sum_size(type));
    vu8 halves = load_part(source, 2 * count);
    return load_b(type, (const char *)&halves);
}

ALWAYS_INLINE vu8 phase_of_b(product_type type, vu8 b, int64_t phase) {
    if (type != PRODUCT_BYTES)
        return b;
    vu16 in_high_bytes = phase == 0 ? (vu16)b << 8 : (vu16)b;
    return (vu8)((vi16)in_high_bytes >> 8);
}

ALWAYS_INLINE vu8 multiply_add_pairs(vu8 sum, vu8 a, vu8 b) {
    vu32 products = IF_X86((vu32)X86(madd_epi16)((native)a, (native)b),
                           BY_LANE(vu32, (uint32_t)(((vi16)a)[2 * i] * ((vi16)b)[2 * i] +
                                                    ((vi16)a)[2 * i + 1] * ((vi16)b)[2 * i + 1])));
    return (vu8)((vu32)sum + products);
}

/* With no element of b larger than this, two products fit 16 bits, and the instruction for pairs of bytes is
 * exact. Quantisers often keep to it, for the sake of that instruction. */
enum { LARGEST_NARROW = 64 };

ALWAYS_INLINE vu8 multiply_add_narrow(vu8 sum, UNUSED vu8 a, UNUSED vu8 b) {
#ifdef __AVX2__
    return multiply_add_pairs(sum, (vu8)X86(maddubs_epi16)((native)a, (native)b), (vu8)SPLAT(vi16, 1));
#else
    __builtin_trap(); /* No plan asks for it under the baseline ISA. */
    return sum;
#endif
}

/* Assembly, so that the rest of the file needs no VNNI to run. */
ALWAYS_INLINE vu8 multiply_add_quads(vu8 sum, UNUSED vu8 a, UNUSED vu8 b) {
#if VECTOR_BYTES == 64
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#elif VECTOR_BYTES == 32
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
#else
    __builtin_trap(); /* No plan asks for VNNI under the baseline ISA. */
#endif
    return sum;
}

ALWAYS_INLINE vu8 multiply_add(product_type type, vu8 sum, vu8 a, vu8 b) {
    switch (widened(type)) {
    case PRODUCT_F32:
        return (vu8)madd_f32((vf32)a, (vf32)b, (vf32)sum);
    case PRODUCT_F64:
        return (vu8)madd_f64((vf64)a, (vf64)b, (vf64)sum);
    case PRODUCT_I32:
        return (vu8)((vu32)sum + (vu32)a * (vu32)b);
    case PRODUCT_I64:
        return (vu8)((vu64)sum + (vu64)a * (vu64)b);
    case PRODUCT_BYTES:
        return multiply_add_pairs(sum, a, b);
    case PRODUCT_NARROW:
        return multiply_add_narrow(sum, a, b);
    default:
        return multiply_add_quads(sum, a, b);
    }
}

ALWAYS_INLINE vu8 add_sums(product_type type, vu8 earlier, vu8 later) {
    switch (widened(type)) {
    case PRODUCT_F32:
        return (vu8)((vf32)earlier + (vf32)later);
    case PRODUCT_F64:
        return (vu8)((vf64)earlier + (vf64)later);
    case PRODUCT_I64:
        return (vu8)((vu64)earlier + (vu64)later);
    default:
        return (vu8)((vu32)earlier + (vu32)later);
    }
}

/* Stores the first `bytes` of a block's sums, or with `adds` adds them to those of the earlier blocks. */
ALWAYS_INLINE void put_sums(product_type type, char *target, vu8 sums, int64_t bytes, bool adds) {
    if (bytes == VECTOR_BYTES) {
        store(target, adds ? add_sums(type, load(target), sums) : sums);
        return;
    }
    store_words(target, adds ? add_sums(type, load_words(target, bytes), sums) : sums, bytes);
}

#endif
