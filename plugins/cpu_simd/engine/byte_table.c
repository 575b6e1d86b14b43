#include "byte_table.h"

#if VECTOR_BYTES == 64
/* With VBMI, which not every AVX-512 CPU has, the table fits four registers and a lookup is two permutes.
 * This is inline assembly as the intrinsic would need VBMI enabled in every function that inlines it. */
ALWAYS_INLINE native permute_bytes(const uint8_t *half, vu8 indices) {
    __asm__("vpermi2b %2, %1, %0" : "+v"(indices) : "v"(load(half)), "v"(load(half + VECTOR_BYTES)));
    return (native)indices;
}

/* A permute looks up the low 7 bits, and the top bit chooses between the table's halves. */
ALWAYS_INLINE native by_permutes(vu8 x, const uint8_t *results) {
    return _mm512_mask_blend_epi8(_mm512_movepi8_mask((native)x), permute_bytes(results, x),
                                  permute_bytes(results + BYTE_VALUES / 2, x));
}

ROW_WITH(permuting_row, byte_table, UNARY(1, 1), by_permutes(load(a), arguments->results))
#endif

#ifdef __AVX2__
enum { PIECE = 16, HALF = BYTE_VALUES / 2 };

ALWAYS_INLINE native broadcast_piece(const uint8_t *source) {
    __m128i piece = _mm_loadu_si128((const __m128i *)source);
#if VECTOR_BYTES == 64
    return _mm512_broadcast_i32x4(piece);
#else
    return _mm256_broadcastsi128_si256(piece);
#endif
}

/* pshufb looks up the low 4 bits in a piece of 16, and gives 0 for a negative index. The index falls by 16
 * for each piece, so a byte meets every piece of its half up to its own. Each piece holds its xor with the
 * one before, and so all but the byte's own cancel. */
ALWAYS_INLINE vu8 by_shuffles(vu8 x, const uint8_t *differences) {
    vu8 results[2] = {0};
    native indices[2] = {(native)x, (native)(x ^ HALF)};
    UNROLLED for (int64_t first = 0; first < HALF; first += PIECE) {
        UNROLLED for (int64_t half = 0; half < 2; half++) {
            results[half] ^=
                (vu8)X86(shuffle_epi8)(broadcast_piece(differences + half * HALF + first), indices[half]);
            indices[half] = X86(subs_epi8)(indices[half], (native)SPLAT(vu8, PIECE));
        }
    }
    return results[0] ^ results[1];
}

ROW_WITH(shuffling_row, byte_table, UNARY(1, 1), by_shuffles(load(a), arguments->results))

row_fn start_look_up(byte_table *table) {
#if VECTOR_BYTES == 64
    if (has_byte_permutes())
        return permuting_row;
#endif
    for (int i = BYTE_VALUES - 1; i >= 0; i--)
        if (i % HALF >= PIECE)
            table->results[i] ^= table->results[i - PIECE];
    return shuffling_row;
}
#else
ROW_WITH(scalar_row, byte_table, UNARY(1, 1), BY_LANE(vu8, arguments->results[(uint8_t)a[i]]))

row_fn start_look_up(UNUSED byte_table *table) {
    return scalar_row;
}
#endif
