/* Dot products of small integers within each 32-bit lane. */
#ifndef CPU_SIMD_VEC_DOT_H
#define CPU_SIMD_VEC_DOT_H

#include "vec.h"

/* pmaddwd: each i32 lane is the dot product of two i16. */
ALWAYS_INLINE vu32 dot_pairs(vu8 a, vu8 b) {
    return IF_X86((vu32)X86(madd_epi16)((native)a, (native)b),
                  BY_LANE(vu32, (uint32_t)(((vi16)a)[2 * i] * ((vi16)b)[2 * i] +
                                           ((vi16)a)[2 * i + 1] * ((vi16)b)[2 * i + 1])));
}

/* Each i32 lane is the sum of two i16. */
ALWAYS_INLINE vu32 add_pairs(vi16 pairs) {
    return dot_pairs((vu8)pairs, (vu8)SPLAT(vi16, 1));
}

/* acc + terms in i32. It is in assembly, or gcc would add into the terms' register, and then copy that back.
 */
ALWAYS_INLINE vu8 accumulate(vu8 acc, vu32 terms) {
#ifdef __AVX2__
    __asm__("vpaddd %1, %0, %0" : "+v"(acc) : "v"(terms));
    return acc;
#else
    return (vu8)((vu32)acc + terms);
#endif
}

/* The even or the odd i8 of each 16-bit lane, sign-extended. */
ALWAYS_INLINE vi16 signed_bytes(vu8 bytes, bool are_odd) {
    vu16 in_high_bytes = are_odd ? (vu16)bytes : (vu16)bytes << 8;
    return (vi16)in_high_bytes >> 8;
}

#ifdef __AVX2__
/* pmaddubsw: each i16 lane is the dot product of two u8 and two i8. It saturates. */
ALWAYS_INLINE vi16 dot_byte_pairs(vu8 unsigned_bytes, vu8 signed_bytes) {
    return (vi16)X86(maddubs_epi16)((native)unsigned_bytes, (native)signed_bytes);
}

/* vpdpbusd: each i32 lane adds the dot product of four u8 and four i8. It is in assembly, so that no file is
 * compiled with VNNI, and the other kernels run without it. */
ALWAYS_INLINE vu8 add_dot_quads(vu8 acc, vu8 unsigned_bytes, vu8 signed_bytes) {
#if VECTOR_BYTES == 64
    __asm__("vpdpbusd %2, %1, %0" : "+v"(acc) : "v"(unsigned_bytes), "v"(signed_bytes));
#else
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(acc) : "x"(unsigned_bytes), "x"(signed_bytes));
#endif
    return acc;
}

/* vpdpwssd: each i32 lane adds the dot product of two i16. */
ALWAYS_INLINE vu8 add_dot_pairs(vu8 acc, vu8 a, vu8 b) {
#if VECTOR_BYTES == 64
    __asm__("vpdpwssd %2, %1, %0" : "+v"(acc) : "v"(a), "v"(b));
#else
    __asm__("%{vex%} vpdpwssd %2, %1, %0" : "+x"(acc) : "x"(a), "x"(b));
#endif
    return acc;
}
#endif

#endif
