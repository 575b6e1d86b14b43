#include "pack.h"

#include "../convert.h"

/* Flipping the top bit turns an i8 x into the u8 x + 128, and a u8 x into the i8 x - 128. */
enum { SIGN_BIT = 0x80 };

static uint8_t a_flip(const gemm_operand *a) {
    return a->dtype == TN_I8 ? SIGN_BIT : 0;
}

static uint8_t b_flip(const gemm_operand *b) {
    return b->dtype == TN_U8 ? SIGN_BIT : 0;
}

static void flip_bytes(char *bytes, int64_t count, uint8_t flip) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        bytes[i] = (char)(bytes[i] ^ flip);
}

/* The target may end where the source does. */
static void widen_halves(gemm_type type, char *target, const char *source, int64_t count) {
    convert_elements(target, TN_F32, source, type == GEMM_F16 ? TN_F16 : TN_BF16, count);
}

/* ---- A ---- */

bool a_needs_no_packing(const gemm_operand *a) {
    if (a->elements.column_stride != tn_dtype_size(a->dtype) && a->depth > 1)
        return false;
    if (a->type == GEMM_INT8_NARROW || a->type == GEMM_INT8_VNNI)
        return a->dtype == TN_U8 && a->depth % INT8_KR == 0;
    return tn_dtype_size(a->dtype) >= 4;
}

/* For the two phases of GEMM_INT8. Each four bytes p q r s of the low half become the 16-bit integers p r q
 * s. */
ALWAYS_INLINE vu8 spread_into_pairs(vu8 bytes) {
    vu64 wide = (vu64)IF_AVX2(X86(cvtepu32_epi64)(HALF_AT(&bytes)), BY_LANE(vu64, ((vu32)bytes)[i]));
    return (vu8)((wide | wide << 24) & 0x00ff00ff00ff00ff);
}

/* Pads the row with zeros to whole vectors. The target may be the source, or end where the source does. */
ALWAYS_INLINE void pack_int8_row(gemm_type type, char *target, const char *source, int64_t depth,
                                 uint8_t flip) {
    const int64_t per_vector = type == GEMM_INT8 ? VECTOR_BYTES / 2 : VECTOR_BYTES;
    for (int64_t done = 0; done < depth; done += per_vector, target += VECTOR_BYTES) {
        int64_t count = min(depth - done, per_vector);
        vu8 bytes;
        if (count == VECTOR_BYTES)
            bytes = load(source + done) ^ flip;
        else
            bytes = (load_part(source + done, count) ^ flip) & (vu8)(LANE_NUMBERS(vi8) < (int8_t)count);

        store(target, type == GEMM_INT8 ? spread_into_pairs(bytes) : bytes);
    }
}

void gemm_pack_a(const gemm_operand *a, row_view target) {
    const int64_t size = tn_dtype_size(a->dtype);
    const bool converts = size < 4;

    /* Make the rows contiguous. Those to be converted go to the end of their target row, and then grow toward
     * its start. */
    tile raw = a->elements;
    if (!converts || raw.column_stride != size) {
        int64_t offset = converts ? target.stride - a->depth * size : 0;
        raw = tile_at(target.data + offset, target.stride, size);
        tile_copy(raw, a->elements, a->lines, a->depth, size);
    }

    for (int64_t line = 0; line < a->lines && converts; line++) {
        char *row = target.data + line * target.stride;
        const char *elements = tile_from(raw, line, 0).data;
        if (size == 2)
            widen_halves(a->dtype == TN_F16 ? GEMM_F16 : GEMM_BF16, row, elements, a->depth);
        else if (a->type == GEMM_INT8)
            pack_int8_row(GEMM_INT8, row, elements, a->depth, a_flip(a));
        else
            pack_int8_row(GEMM_INT8_VNNI, row, elements, a->depth, a_flip(a));
    }
}

/* ---- One panel of a B with any strides ---- */

/* Copies elements `first`, `first` + kr and so on of each column, which take the same byte of each k. */
static void pack_byte_plane(const gemm_operand *b, char *panel, int64_t k_stride, int64_t first) {
    tile elements = tile_from(b->elements, 0, first);
    elements.column_stride *= INT8_KR;

    tile packed = tile_at(panel + first / INT8_KR * k_stride + first % INT8_KR, INT8_KR, k_stride);
    tile_copy(packed, elements, b->lines, divide_up(b->depth - first, INT8_KR), 1);
}

static void pack_int8_panel(const gemm_operand *b, char *panel, int64_t k_stride) {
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
        flip_bytes(panel, k_of_depth(b->type, b->depth) * k_stride, b_flip(b));
}

void pack_panel(const gemm_operand *b, char *panel, int64_t k_stride) {
    const int64_t size = b_unit_size(b->type);
    const int64_t kc = k_of_depth(b->type, b->depth);

    /* The padding is zero, once it is flipped. Padding columns are never stored to C, but a stray subnormal
     * there would be slow. For int8, the last k may be padded too. */
    if (b->lines * size < k_stride)
        memset(panel, b_flip(b), (size_t)(kc * k_stride));
    else if (is_int8(b->type))
        memset(panel + (kc - 1) * k_stride, b_flip(b), (size_t)k_stride);

    if (is_int8(b->type))
        pack_int8_panel(b, panel, k_stride);
    else
        tile_copy(tile_at(panel, size, k_stride), b->elements, b->lines, kc, size);
}

void unpack_panel(const gemm_operand *b, const char *panel, int64_t k_stride) {
    if (!is_int8(b->type)) {
        int64_t size = b_unit_size(b->type);
        tile_copy(b->elements, tile_at(panel, size, k_stride), b->lines, b->depth, size);
        return;
    }

    for (int64_t inner = 0; inner < b->depth; inner++)
        for (int64_t line = 0; line < b->lines; line++) {
            char packed = panel[inner / INT8_KR * k_stride + INT8_KR * line + inner % INT8_KR];
            *tile_from(b->elements, line, inner).data = (char)(packed ^ b_flip(b));
        }
}

/* ---- All panels of a row-major B, which is read in the order of its memory ---- */

/* One packed vector, from `lanes` columns of B. For int8 it interleaves `rows` rows, at most kr. */
ALWAYS_INLINE vu8 load_packed_vector(gemm_type type, const char *source, int64_t row_stride, int64_t rows,
                                     int64_t lanes, uint8_t flip) {
    if (!is_int8(type))
        return lanes == lane_count(type) ? load_b(type, source) : load_b_part(type, source, lanes);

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
ALWAYS_INLINE void pack_one_k(gemm_type type, const gemm_operand *b, b_view panels, int64_t k, int64_t rows) {
    enum { ROWS_AHEAD = 4, INT8_ROWS_AHEAD = 2 * INT8_KR };
    const int64_t lanes = lane_count(type);
    const int64_t size = is_int8(type) ? 1 : b_unit_size(type);
    const int64_t row_stride = b->elements.column_stride;
    const int64_t nc = b->lines;
    const uint8_t flip = b_flip(b);
    const char *source = b->elements.data + k * gemm_kr(type) * row_stride;
    char *target = (char *)panels.data + k * panels.k_stride;

    int64_t column = 0;
    for (; column + gemm_nr(type) <= nc; column += gemm_nr(type)) {
        UNROLLED for (int64_t j = 0; j < NR_VECTORS; j++) {
            const char *next = source + (column + j * lanes) * size;

            /* For int8, each vector of the panel prefetches a different row of a later k. */
            int64_t rows_ahead = is_int8(type) ? INT8_ROWS_AHEAD + j : ROWS_AHEAD;
            prefetch_to_l1(next, rows_ahead * row_stride);
            store(target + j * VECTOR_BYTES, load_packed_vector(type, next, row_stride, rows, lanes, flip));
        }
        target += panels.panel_stride;
    }

    /* The last panel, if it is not full. */
    for (; column < nc; column += lanes) {
        store(target, load_packed_vector(type, source + column * size, row_stride, rows,
                                         min(lanes, nc - column), flip));
        target += VECTOR_BYTES;
    }
}

ALWAYS_INLINE void pack_row_major_as(gemm_type type, const gemm_operand *b, b_view panels) {
    const int64_t kr = gemm_kr(type);
    const int64_t whole_k = b->depth / kr;

    for (int64_t k = 0; k < whole_k; k++)
        pack_one_k(type, b, panels, k, kr);
    if (b->depth % kr)
        pack_one_k(type, b, panels, whole_k, b->depth % kr);
}

/* Elements that are only moved need one form for each size. */
static void pack_row_major(const gemm_operand *b, b_view panels) {
    if (is_int8(b->type))
        pack_row_major_as(GEMM_INT8, b, panels);
    else if (b->type == GEMM_F16)
        pack_row_major_as(GEMM_F16, b, panels);
    else if (b->type == GEMM_BF16)
        pack_row_major_as(GEMM_BF16, b, panels);
    else if (acc_size(b->type) == 4)
        pack_row_major_as(GEMM_I32, b, panels);
    else
        pack_row_major_as(GEMM_I64, b, panels);
}

/* ---- A block of B ---- */

static int64_t floats_in(int64_t bytes) {
    return bytes / (int64_t)sizeof(float);
}

b_view gemm_pack_b(const gemm_operand *b, char *buffer) {
    b_view panels = packed_b_view(widened(b->type), k_of_depth(b->type, b->depth), b->lines, buffer);
    bool is_row_major = b->elements.row_stride == tn_dtype_size(b->dtype);
    if (is_row_major) {
        pack_row_major(b, panels);
        return panels;
    }

    gemm_operand columns = *b;
    for (int64_t first = 0; first < b->lines; first += gemm_nr(b->type)) {
        columns.elements = tile_from(b->elements, first, 0);
        columns.lines = min(b->lines - first, gemm_nr(b->type));

        if (is_half(b->type)) {
            /* Pack into the second half of the panel, and widen in place. */
            char *second_half = buffer + panels.panel_stride / 2;
            pack_panel(&columns, second_half, panels.k_stride / 2);
            widen_halves(b->type, buffer, second_half, floats_in(panels.panel_stride));
        } else {
            pack_panel(&columns, buffer, panels.k_stride);
        }
        buffer += panels.panel_stride;
    }
    return panels;
}

b_view widen_panels(gemm_type type, b_view panels, int64_t kc, int64_t nc, char *buffer) {
    b_view wide = packed_b_view(GEMM_F32, kc, nc, buffer);
    for (int64_t panel = 0; panel < divide_up(nc, gemm_nr(type)); panel++) {
        const char *source = panels.data + panel * panels.panel_stride;
        char *target = buffer + panel * wide.panel_stride;

        /* A lone target panel may have fewer columns than the source panel. */
        bool has_same_columns = 2 * panels.k_stride == wide.k_stride;
        if (has_same_columns)
            widen_halves(type, target, source, floats_in(wide.panel_stride));
        else
            for (int64_t k = 0; k < kc; k++)
                widen_halves(type, target + k * wide.k_stride, source + k * panels.k_stride,
                             floats_in(wide.k_stride));
    }
    return wide;
}
