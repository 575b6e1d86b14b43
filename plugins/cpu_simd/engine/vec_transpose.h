/* Shuffles that deinterleave, interleave and transpose vectors in registers. */
#ifndef CPU_SIMD_VEC_TRANSPOSE_H
#define CPU_SIMD_VEC_TRANSPOSE_H

#include "vec.h"

enum { PIECES = VECTOR_BYTES / 16 };

/* The even or the odd 16-byte pieces of a, and then those of b. */
ALWAYS_INLINE vu8 unzip_pieces(vu8 a, vu8 b, bool odd) {
#if VECTOR_BYTES == 64
    return (vu8)(odd ? _mm512_shuffle_i32x4((native)a, (native)b, SHUFFLE_ORDER(1, 3, 1, 3))
                     : _mm512_shuffle_i32x4((native)a, (native)b, SHUFFLE_ORDER(0, 2, 0, 2)));
#elif VECTOR_BYTES == 32
    return (vu8)(odd ? _mm256_permute2x128_si256((native)a, (native)b, 0x31)
                     : _mm256_permute2x128_si256((native)a, (native)b, 0x20));
#else
    return odd ? b : a;
#endif
}

/* A pack instruction leaves 8 bytes of each operand in each piece. This puts all of the first operand's bytes
 * before the second's. */
#if VECTOR_BYTES == 64
ALWAYS_INLINE native unscramble_pack(vu64 packed) {
    return _mm512_permutexvar_epi64((native)(vu64){0, 2, 4, 6, 1, 3, 5, 7}, (native)packed);
}
#elif VECTOR_BYTES == 32
ALWAYS_INLINE native unscramble_pack(vu64 packed) {
    return _mm256_permute4x64_epi64((native)packed, SHUFFLE_ORDER(0, 2, 1, 3));
}
#endif

/* Deinterleaves: the even or the odd `size`-byte lanes of a, and then those of b. */
ALWAYS_INLINE vu8 unzip_lanes(vu8 a, vu8 b, size_t size, bool odd) {
#ifdef __AVX2__
    if (size == 1) {
        vu16 low = odd ? (vu16)a >> 8 : (vu16)a & 255;
        vu16 high = odd ? (vu16)b >> 8 : (vu16)b & 255;
        vu64 by_piece = (vu64)X86(packus_epi16)((native)low, (native)high);
        return (vu8)unscramble_pack(by_piece);
    }
#endif

/* clang has no __builtin_shuffle. */
#ifdef __clang__
    vu8 lanes = {0};
    UNROLLED for (size_t i = 0; i < VECTOR_BYTES / size; i++) {
        size_t from = (2 * i + odd) * size;
        memcpy((char *)&lanes + i * size, (const char *)(from < VECTOR_BYTES ? &a : &b) + from % VECTOR_BYTES,
               size);
    }
    return lanes;
#else
#define ALTERNATE(type)                                                                                      \
    (vu8) __builtin_shuffle((type)a, (type)b, 2 * LANE_NUMBERS(type) + (__typeof__(((type){0})[0]))odd)
    switch (size) {
    case 1:
        return ALTERNATE(vu8);
    case 2:
        return ALTERNATE(vu16);
    case 4:
        return ALTERNATE(vu32);
    case 8:
        return ALTERNATE(vu64);
    default:
        return unzip_pieces(a, b, odd);
    }
#undef ALTERNATE
#endif
}

/* Interleaves, as the inverse of unzip_lanes: the first or the second vector of a0, b0, a1, b1, ... */
ALWAYS_INLINE vu8 zip_lanes(vu8 a, vu8 b, size_t size, bool second) {
    vu8 low = interleave(a, b, size, false);
    vu8 high = interleave(a, b, size, true);
#if VECTOR_BYTES == 64
    vu64 order = (vu64){0, 1, 8, 9, 2, 3, 10, 11} + (second ? 4 : 0);
    return (vu8)_mm512_permutex2var_epi64((native)low, (native)order, (native)high);
#else
    return unzip_pieces(low, high, second);
#endif
}

/* Within each 16-byte piece, transposes the square of elements in 16 / size vectors. */
ALWAYS_INLINE void transpose_within_pieces(vu8 *rows, size_t size) {
    const int side = (int)(16 / size);
    vu8 next[16];
    UNROLLED for (int stage = 0; stage < __builtin_ctz((unsigned)side); stage++) {
        UNROLLED for (int i = 0; i < side; i++) {
            next[i] = interleave(rows[i / 2], rows[i / 2 + side / 2], size, i % 2);
        }
        UNROLLED for (int i = 0; i < side; i++) {
            rows[i] = next[i];
        }
    }
}

/* Transposes the square of whole pieces in rows[0], rows[step], rows[2 step], ... */
ALWAYS_INLINE void transpose_pieces(vu8 *rows, int64_t step) {
    vu8 next[PIECES];
    UNROLLED for (int stage = 0; stage < __builtin_ctz(PIECES); stage++) {
        UNROLLED for (int64_t i = 0; i < PIECES; i++) {
            int64_t pair = 2 * i % PIECES;
            next[i] = unzip_pieces(rows[pair * step], rows[(pair + 1) * step], 2 * i >= PIECES);
        }
        UNROLLED for (int64_t i = 0; i < PIECES; i++) {
            rows[i * step] = next[i];
        }
    }
}

/* Transposes a square with a vector in each row. The elements have `size` bytes, which is 4 or 8. */
ALWAYS_INLINE void transpose_square(vu8 *rows, size_t size) {
    const int64_t side = (int64_t)(16 / size);
    UNROLLED for (int64_t piece = 0; piece < PIECES; piece++) {
        transpose_within_pieces(rows + piece * side, size);
    }
    UNROLLED for (int64_t i = 0; i < side; i++) {
        transpose_pieces(rows + i, side);
    }
}

#endif
