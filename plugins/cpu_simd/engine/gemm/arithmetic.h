/* The types of a gemm, and acc += a b on one vector for each type. Every kernel is written once over these
 * functions, with the type as a constant.
 *
 * One multiply-add takes kr elements of the inner axis into each lane: 4 for int8, and else 1. Throughout the
 * engine, k counts those units of kr elements, and `depth` counts single elements. */
#ifndef CPU_SIMD_GEMM_ARITHMETIC_H
#define CPU_SIMD_GEMM_ARITHMETIC_H

#include "../vec_convert.h"

typedef enum gemm_type {
    GEMM_F16,  /* Accumulates in f32. */
    GEMM_BF16, /* Accumulates in f32. */
    GEMM_F32,
    GEMM_F64,
    GEMM_I32,
    GEMM_I64,

    /* int8: A is u8, B is i8, and the accumulators are i32. */
    GEMM_INT8,        /* pmaddwd, on elements widened to 16 bits. */
    GEMM_INT8_NARROW, /* pmaddubsw, for a B within MAX_NARROW_WEIGHT. Needs AVX2. */
    GEMM_INT8_VNNI,   /* vpdpbusd. */

    GEMM_TYPES
} gemm_type;

/* The order of every sum: k is cut into blocks of K_BLOCK, each block is accumulated from zero with k rising,
 * and the blocks are then added with k rising. Changing K_BLOCK changes the bits of results. It is long
 * enough to repay loading and storing a tile of C, and short enough to keep rounding errors small. */
enum { K_BLOCK = 256 };

enum { INT8_KR = 4 };

ALWAYS_INLINE bool is_half(gemm_type type) {
    return type == GEMM_F16 || type == GEMM_BF16;
}

ALWAYS_INLINE bool is_int8(gemm_type type) {
    return type == GEMM_INT8 || type == GEMM_INT8_NARROW || type == GEMM_INT8_VNNI;
}

/* The type once a 16-bit B has been converted to f32. */
ALWAYS_INLINE gemm_type widened(gemm_type type) {
    return is_half(type) ? GEMM_F32 : type;
}

/* The bytes of one accumulator, and of one element of C. */
ALWAYS_INLINE int64_t acc_size(gemm_type type) {
    return type == GEMM_F64 || type == GEMM_I64 ? 8 : 4;
}

ALWAYS_INLINE int64_t lane_count(gemm_type type) {
    return VECTOR_BYTES / acc_size(type);
}

ALWAYS_INLINE int64_t gemm_kr(gemm_type type) {
    return is_int8(type) ? INT8_KR : 1;
}

/* GEMM_INT8 takes each k in two phases: the even bytes and then the odd bytes, as pairs of 16-bit integers.
 * pmaddwd cannot saturate on those, as pmaddubsw would on pairs of bytes. */
ALWAYS_INLINE int64_t phase_count(gemm_type type) {
    return type == GEMM_INT8 ? 2 : 1;
}

/* The bytes of one k in a row of A. */
ALWAYS_INLINE int64_t a_unit_size(gemm_type type) {
    return phase_count(type) * acc_size(type);
}

/* The bytes of one k in a column of B. */
ALWAYS_INLINE int64_t b_unit_size(gemm_type type) {
    return is_half(type) ? 2 : acc_size(type);
}

/* ---- Loading A and B ---- */

ALWAYS_INLINE vu8 broadcast_a(gemm_type type, const char *a, int64_t phase) {
    switch (widened(type)) {
    case GEMM_F32:
        return (vu8)SPLAT(vf32, *(const float *)a);
    case GEMM_F64:
        return (vu8)SPLAT(vf64, *(const double *)a);
    case GEMM_I64:
        return (vu8)SPLAT(vu64, *(const uint64_t *)a);
    default: {
        uint32_t word;
        memcpy(&word, a + (int64_t)sizeof word * phase, sizeof word);
        return (vu8)SPLAT(vu32, word);
    }
    }
}

ALWAYS_INLINE vu8 load_b(gemm_type type, const char *source) {
    if (type == GEMM_F16)
        return (vu8)widen_f16(source);
    if (type == GEMM_BF16)
        return (vu8)widen_bf16(source);
    return load(source);
}

/* Loads `count` lanes, with zeros after them. */
ALWAYS_INLINE vu8 load_b_part(gemm_type type, const char *source, int64_t count) {
    if (!is_half(type))
        return load_words(source, count * acc_size(type));

    vu8 halves = load_part(source, count * b_unit_size(type));
    return load_b(type, (const char *)&halves);
}

/* For GEMM_INT8, the even bytes in phase 0 and the odd bytes in phase 1, sign-extended to 16 bits. */
ALWAYS_INLINE vu8 phase_of_b(gemm_type type, vu8 b, int64_t phase) {
    if (type != GEMM_INT8)
        return b;

    vu16 in_high_bytes = phase == 0 ? (vu16)b << 8 : (vu16)b;
    return (vu8)((vi16)in_high_bytes >> 8);
}

/* ---- acc += a b ---- */

/* Each i32 lane adds the dot product of two i16. */
ALWAYS_INLINE vu8 multiply_add_pairs(vu8 acc, vu8 a, vu8 b) {
    vu32 products = IF_X86((vu32)X86(madd_epi16)((native)a, (native)b),
                           BY_LANE(vu32, (uint32_t)(((vi16)a)[2 * i] * ((vi16)b)[2 * i] +
                                                    ((vi16)a)[2 * i + 1] * ((vi16)b)[2 * i + 1])));
    return (vu8)((vu32)acc + products);
}

/* B is "narrow" if no element's magnitude is above this. Then 2 * 255 * 64 fits i16, and pmaddubsw is exact.
 * Quantisers often keep weights to 7 bits, for the sake of that instruction. */
enum { MAX_NARROW_WEIGHT = 64 };

ALWAYS_INLINE vu8 multiply_add_narrow(vu8 acc, UNUSED vu8 a, UNUSED vu8 b) {
#ifdef __AVX2__
    return multiply_add_pairs(acc, (vu8)X86(maddubs_epi16)((native)a, (native)b), (vu8)SPLAT(vi16, 1));
#else
    __builtin_trap(); /* No plan asks for GEMM_INT8_NARROW under the baseline ISA. */
    return acc;
#endif
}

/* In assembly, so that no file is compiled with VNNI, and the other kernels run without it. */
ALWAYS_INLINE vu8 multiply_add_vnni(vu8 acc, UNUSED vu8 a, UNUSED vu8 b) {
#if VECTOR_BYTES == 64
    __asm__("vpdpbusd %2, %1, %0" : "+v"(acc) : "v"(a), "v"(b));
#elif VECTOR_BYTES == 32
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(acc) : "x"(a), "x"(b));
#else
    __builtin_trap(); /* No plan asks for VNNI under the baseline ISA. */
#endif
    return acc;
}

ALWAYS_INLINE vu8 multiply_add(gemm_type type, vu8 acc, vu8 a, vu8 b) {
    switch (widened(type)) {
    case GEMM_F32:
        return (vu8)madd_f32((vf32)a, (vf32)b, (vf32)acc);
    case GEMM_F64:
        return (vu8)madd_f64((vf64)a, (vf64)b, (vf64)acc);
    case GEMM_I32:
        return (vu8)((vu32)acc + (vu32)a * (vu32)b);
    case GEMM_I64:
        return (vu8)((vu64)acc + (vu64)a * (vu64)b);
    case GEMM_INT8:
        return multiply_add_pairs(acc, a, b);
    case GEMM_INT8_NARROW:
        return multiply_add_narrow(acc, a, b);
    default:
        return multiply_add_vnni(acc, a, b);
    }
}

/* ---- Storing C ---- */

ALWAYS_INLINE vu8 add_acc(gemm_type type, vu8 earlier, vu8 later) {
    switch (widened(type)) {
    case GEMM_F32:
        return (vu8)((vf32)earlier + (vf32)later);
    case GEMM_F64:
        return (vu8)((vf64)earlier + (vf64)later);
    case GEMM_I64:
        return (vu8)((vu64)earlier + (vu64)later);
    default:
        return (vu8)((vu32)earlier + (vu32)later);
    }
}

/* c = acc, or with `accumulates` c += acc, for the first `bytes` of the vector. */
ALWAYS_INLINE void store_c(gemm_type type, char *c, vu8 acc, int64_t bytes, bool accumulates) {
    if (bytes == VECTOR_BYTES) {
        store(c, accumulates ? add_acc(type, load(c), acc) : acc);
        return;
    }
    store_words(c, accumulates ? add_acc(type, load_words(c, bytes), acc) : acc, bytes);
}

/* Like prefetch_to_l2, for data that is wanted sooner. */
ALWAYS_INLINE void prefetch_to_l1(const void *base, int64_t offset) {
    __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)offset), 0, 3);
}

#endif
