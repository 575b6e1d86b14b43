#include "pack_int8.h"

#include "../vec_convert.h"

/* Flipping the top bit turns an i8 x into the u8 x + 128, and a u8 x into the i8 x - 128. */
enum { SIGN_BIT = 0x80 };

static uint8_t b_flip(const gemm_operand *b) {
    return b->dtype == TN_U8 ? SIGN_BIT : 0;
}

static void flip_bytes(char *bytes, int64_t count, uint8_t flip) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        bytes[i] = (char)(bytes[i] ^ flip);
}

/* ---- A ---- */

/* Each four bytes p q r s of the low half become the 16-bit integers p r q
 * s. */
ALWAYS_INLINE vu8 spread_into_pairs(vu8 bytes) {
    vu64 wide = (vu64)IF_AVX2(X86(cvtepu32_epi64)(HALF_AT(&bytes)), BY_LANE(vu64, ((vu32)bytes)[i]));
    return (vu8)((wide | wide << 24) & 0x00ff00ff00ff00ff);
}

ALWAYS_INLINE void pack_row(bool as_pairs, char *target, const char *source, tn_dtype dtype, int64_t depth) {
    const int64_t per_vector = as_pairs ? VECTOR_BYTES / 2 : VECTOR_BYTES;
    const uint8_t flip = dtype == TN_I8 ? SIGN_BIT : 0;
    for (int64_t done = 0; done < depth; done += per_vector, target += VECTOR_BYTES) {
        int64_t count = min(depth - done, per_vector);
        vu8 bytes;
        if (count == VECTOR_BYTES)
            bytes = load(source + done) ^ flip;
        else
            bytes = (load_part(source + done, count) ^ flip) & (vu8)(LANE_NUMBERS(vi8) < (int8_t)count);

        store(target, as_pairs ? spread_into_pairs(bytes) : bytes);
    }
}

void pack_byte_row(char *target, const char *source, tn_dtype dtype, int64_t depth) {
    pack_row(false, target, source, dtype, depth);
}

void pack_pair_row(char *target, const char *source, tn_dtype dtype, int64_t depth) {
    pack_row(true, target, source, dtype, depth);
}

/* ---- One panel of a B with any strides ---- */

/* Copies elements `first`, `first` + kr and so on of each column, which take the same byte of each k. */
static void pack_byte_plane(const gemm_operand *b, char *panel, int64_t k_stride, int64_t first) {
    tile elements = tile_from(b->elements, 0, first);
    elements.column_stride *= INT8_KR;

    tile packed = tile_at(panel + first / INT8_KR * k_stride + first % INT8_KR, INT8_KR, k_stride);
    tile_copy(packed, elements, b->lines, divide_up(b->depth - first, INT8_KR), 1);
}

void pack_int8_panel(const gemm_operand *b, char *panel, int64_t k_stride) {
    if (b->elements.row_stride == 1 && b->lines * INT8_KR == k_stride) {
        pack_int8_row_major(b, (b_view){.data = panel, .k_stride = k_stride});
        return;
    }

    /* The padding is zero once it is flipped. It is in the last k, and in any columns after B's. */
    const int64_t kc = divide_up(b->depth, INT8_KR);
    const int64_t first_padded = b->lines * INT8_KR < k_stride ? 0 : kc - 1;
    memset(panel + first_padded * k_stride, b_flip(b), (size_t)((kc - first_padded) * k_stride));

    /* In a contiguous column, the bytes of each k move as one word. */
    int64_t done = 0;
    if (b->elements.column_stride == 1) {
        tile words = tile_at(b->elements.data, b->elements.row_stride, INT8_KR);
        tile_copy(tile_at(panel, INT8_KR, k_stride), words, b->lines, b->depth / INT8_KR, INT8_KR);
        done = b->depth / INT8_KR * INT8_KR;
    }

    for (int64_t first = done; first < min(done + INT8_KR, b->depth); first++)
        pack_byte_plane(b, panel, k_stride, first);

    if (b_flip(b))
        flip_bytes(panel, kc * k_stride, b_flip(b));
}

void unpack_int8_panel(const gemm_operand *b, const char *panel, int64_t k_stride) {
    for (int64_t inner = 0; inner < b->depth; inner++)
        for (int64_t line = 0; line < b->lines; line++) {
            char packed = panel[inner / INT8_KR * k_stride + INT8_KR * line + inner % INT8_KR];
            *tile_from(b->elements, line, inner).data = (char)(packed ^ b_flip(b));
        }
}

/* ---- All panels of a row-major B, which is read in the order of its memory ---- */

/* One packed vector, from `lanes` columns of B. It interleaves `rows` rows, at most INT8_KR. */
ALWAYS_INLINE vu8 load_interleaved(const char *source, int64_t row_stride, int64_t rows, int64_t lanes,
                                   uint8_t flip) {
    vu32 words = {0};
    UNROLLED for (int64_t row = 0; row < INT8_KR; row++) {
        if (row >= rows)
            break;
        vu8 part = lanes == LANES32 ? (vu8){0} : load_part(source + row * row_stride, lanes);
        const void *bytes = lanes == LANES32 ? (const void *)(source + row * row_stride) : &part;
        words |= (vu32)widen_u8(bytes) << 8 * row;
    }

    /* Only the rows that exist are flipped, so that the padding stays zero. */
    uint32_t flips = flip * 0x01010101U >> 8 * (INT8_KR - rows);
    return (vu8)(words ^ flips);
}

/* One k of every panel, from `rows` rows of B. */
ALWAYS_INLINE void pack_one_k(const gemm_operand *b, b_view panels, int64_t k, int64_t rows) {
    enum { ROWS_AHEAD = 2 * INT8_KR, NR = NR_VECTORS * LANES32 };
    const int64_t row_stride = b->elements.column_stride;
    const int64_t nc = b->lines;
    const uint8_t flip = b_flip(b);
    const char *source = b->elements.data + k * INT8_KR * row_stride;
    char *target = (char *)panels.data + k * panels.k_stride;

    int64_t column = 0;
    for (; column + NR <= nc; column += NR, target += panels.panel_stride) {
        UNROLLED for (int64_t j = 0; j < NR_VECTORS; j++) {
            /* Each vector of the panel prefetches a different row of a later k. */
            const char *next = source + column + j * LANES32;
            prefetch_to_l1(next, (ROWS_AHEAD + j) * row_stride);
            store(target + j * VECTOR_BYTES, load_interleaved(next, row_stride, rows, LANES32, flip));
        }
    }

    /* The last panel, if it is not full. */
    for (; column < nc; column += LANES32, target += VECTOR_BYTES)
        store(target, load_interleaved(source + column, row_stride, rows, min(LANES32, nc - column), flip));
}

void pack_int8_row_major(const gemm_operand *b, b_view panels) {
    const int64_t whole_k = b->depth / INT8_KR;
    for (int64_t k = 0; k < whole_k; k++)
        pack_one_k(b, panels, k, INT8_KR);
    if (b->depth % INT8_KR)
        pack_one_k(b, panels, whole_k, b->depth % INT8_KR);
}
