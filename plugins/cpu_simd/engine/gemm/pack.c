#include "pack.h"

#include "../convert.h"

static uint8_t a_flip(const factor_block *a) {
    return a->dtype == TN_I8 ? 0x80 : 0;
}

static uint8_t b_flip(const factor_block *b) {
    return b->dtype == TN_U8 ? 0x80 : 0;
}

static void flip_bytes(char *bytes, int64_t count, uint8_t flip) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        bytes[i] = (char)(bytes[i] ^ flip);
}

/* The target may end where the source does. */
static void widen_halves(product_type type, char *target, const char *source, int64_t count) {
    convert_elements(target, TN_F32, source, type == PRODUCT_F16 ? TN_F16 : TN_BF16, count);
}

/* In each word of the low half, bytes 0 to 3 become the 16-bit integers 0, 2, 1 and 3. */
ALWAYS_INLINE vu8 spread_into_pairs(vu8 bytes) {
    vu64 wide = (vu64)IF_AVX2(X86(cvtepu32_epi64)(HALF_AT(&bytes)), BY_LANE(vu64, ((vu32)bytes)[i]));
    return (vu8)((wide | wide << 24) & 0x00ff00ff00ff00ff);
}

bool a_needs_no_packing(const factor_block *a) {
    if (a->elements.column_stride != tn_dtype_size(a->dtype) && a->depth > 1)
        return false;
    if (a->type == PRODUCT_NARROW || a->type == PRODUCT_VNNI)
        return a->dtype == TN_U8 && a->depth % 4 == 0;
    return tn_dtype_size(a->dtype) >= 4;
}

/* The target may be the source, or end where that does. */
ALWAYS_INLINE void pack_byte_row(product_type type, char *target, const char *source, int64_t depth,
                                 uint8_t flip) {
    const int64_t per_vector = type == PRODUCT_BYTES ? VECTOR_BYTES / 2 : VECTOR_BYTES;
    for (int64_t done = 0; done < depth; done += per_vector, target += VECTOR_BYTES) {
        int64_t count = min(depth - done, per_vector);
        vu8 bytes = count == VECTOR_BYTES
                        ? load(source + done) ^ flip
                        : (load_part(source + done, count) ^ flip) & (vu8)(LANE_NUMBERS(vi8) < (int8_t)count);
        store(target, type == PRODUCT_BYTES ? spread_into_pairs(bytes) : bytes);
    }
}

/* Elements that are not contiguous are first copied to the end of their row. They then grow toward its start.
 */
void pack_a(const factor_block *a, row_view target) {
    const int64_t size = tn_dtype_size(a->dtype);
    tile raw = a->elements;
    if (size >= 4 || raw.column_stride != size) {
        int64_t offset = size >= 4 ? 0 : target.stride - a->depth * size;
        raw = tile_at(target.data + offset, target.stride, size);
        tile_copy(raw, a->elements, a->lines, a->depth, size);
    }
    for (int64_t line = 0; line < a->lines && size < 4; line++) {
        char *row = target.data + line * target.stride;
        const char *elements = tile_from(raw, line, 0).data;
        if (size == 2)
            widen_halves(a->dtype == TN_F16 ? PRODUCT_F16 : PRODUCT_BF16, row, elements, a->depth);
        else if (a->type == PRODUCT_BYTES)
            pack_byte_row(PRODUCT_BYTES, row, elements, a->depth, a_flip(a));
        else
            pack_byte_row(PRODUCT_VNNI, row, elements, a->depth, a_flip(a));
    }
}

/* Every fourth element of each line, from `byte` on, and where those go in a panel. */
typedef struct byte_plane {
    tile elements, packed;
    int64_t steps;
} byte_plane;

static byte_plane plane_of(const factor_block *b, const char *panel, int64_t step_stride, int64_t first) {
    tile elements = tile_from(b->elements, 0, first);
    elements.column_stride *= 4;
    return (byte_plane){.elements = elements,
                        .packed = tile_at(panel + first / 4 * step_stride + first % 4, 4, step_stride),
                        .steps = divide_up(b->depth - first, 4)};
}

static void pack_byte_panel(const factor_block *b, char *panel, int64_t step_stride) {
    int64_t done = 0;
    if (b->elements.column_stride == 1) {
        tile words = tile_at(b->elements.data, b->elements.row_stride, 4);
        tile_copy(tile_at(panel, 4, step_stride), words, b->lines, b->depth / 4, 4);
        done = b->depth / 4 * 4;
    }
    for (int64_t first = done; first < min(done + 4, b->depth); first++) {
        byte_plane plane = plane_of(b, panel, step_stride, first);
        tile_copy(plane.packed, plane.elements, b->lines, plane.steps, 1);
    }
    if (b_flip(b))
        flip_bytes(panel, steps_for(b->type, b->depth) * step_stride, b_flip(b));
}

/* What pads the panel is zero. Its sums are never stored, but a stray subnormal would be slow. */
void pack_panel(const factor_block *b, char *panel, int64_t step_stride) {
    const int64_t size = b_step_size(b->type);
    const int64_t steps = steps_for(b->type, b->depth);
    if (b->lines * size < step_stride)
        memset(panel, b_flip(b), (size_t)(steps * step_stride));
    else if (is_bytes(b->type))
        memset(panel + (steps - 1) * step_stride, b_flip(b), (size_t)step_stride);
    if (is_bytes(b->type))
        pack_byte_panel(b, panel, step_stride);
    else
        tile_copy(tile_at(panel, size, step_stride), b->elements, b->lines, steps, size);
}

void unpack_panel(const factor_block *b, const char *panel, int64_t step_stride) {
    if (!is_bytes(b->type)) {
        int64_t size = b_step_size(b->type);
        tile_copy(b->elements, tile_at(panel, size, step_stride), b->lines, b->depth, size);
        return;
    }
    for (int64_t inner = 0; inner < b->depth; inner++)
        for (int64_t line = 0; line < b->lines; line++)
            *tile_from(b->elements, line, inner).data =
                (char)(panel[inner / 4 * step_stride + 4 * line + inner % 4] ^ b_flip(b));
}

/* One vector of a step. `rows` of its elements exist, and `lanes` of its columns. */
ALWAYS_INLINE vu8 load_step(product_type type, const char *source, int64_t row_stride, int64_t rows,
                            int64_t lanes, uint8_t flip) {
    if (!is_bytes(type))
        return lanes == lane_count(type) ? load_b(type, source) : load_b_part(type, source, lanes);
    vu32 words = {0};
    UNROLLED for (int64_t row = 0; row < 4; row++) {
        if (row >= rows)
            break;
        vu8 part = lanes == LANES32 ? (vu8){0} : load_part(source + row * row_stride, lanes);
        words |= (vu32)widen_u8(lanes == LANES32 ? (const void *)(source + row * row_stride) : &part)
                 << 8 * row;
    }
    return (vu8)(words ^ (flip * 0x01010101U >> 8 * (4 - rows)));
}

ALWAYS_INLINE void pack_step(product_type type, const factor_block *b, b_view panels, int64_t step,
                             int64_t rows) {
    const int64_t lanes = lane_count(type), size = is_bytes(type) ? 1 : b_step_size(type);
    const int64_t row_stride = b->elements.column_stride, columns = b->lines;
    const uint8_t flip = b_flip(b);
    const char *source = b->elements.data + step * elements_per_step(type) * row_stride;
    char *target = (char *)panels.data + step * panels.step_stride;
    int64_t left = 0;
    for (; left + panel_columns(type) <= columns; left += panel_columns(type)) {
        UNROLLED for (int64_t i = 0; i < PANEL_VECTORS; i++) {
            const char *next = source + (left + i * lanes) * size;
            if (is_bytes(type))
                __builtin_prefetch((const void *)((uintptr_t)next + (uintptr_t)((8 + i) * row_stride)), 0, 3);
            else
                __builtin_prefetch((const void *)((uintptr_t)next + (uintptr_t)(4 * row_stride)), 0, 3);
            store(target + i * VECTOR_BYTES, load_step(type, next, row_stride, rows, lanes, flip));
        }
        target += panels.panel_stride;
    }
    for (; left < columns; left += lanes) {
        store(target,
              load_step(type, source + left * size, row_stride, rows, min(lanes, columns - left), flip));
        target += VECTOR_BYTES;
    }
}

ALWAYS_INLINE void pack_rows_as(product_type type, const factor_block *b, b_view panels) {
    const int64_t per_step = elements_per_step(type), whole_steps = b->depth / per_step;
    for (int64_t step = 0; step < whole_steps; step++)
        pack_step(type, b, panels, step, per_step);
    if (b->depth % per_step)
        pack_step(type, b, panels, whole_steps, b->depth % per_step);
}

/* For a row-major b, which is read in the order in which it lies. */
static void pack_rows(const factor_block *b, b_view panels) {
    if (is_bytes(b->type))
        pack_rows_as(PRODUCT_BYTES, b, panels);
    else if (b->type == PRODUCT_F16)
        pack_rows_as(PRODUCT_F16, b, panels);
    else if (b->type == PRODUCT_BF16)
        pack_rows_as(PRODUCT_BF16, b, panels);
    else if (sum_size(b->type) == 4)
        pack_rows_as(PRODUCT_I32, b, panels);
    else
        pack_rows_as(PRODUCT_I64, b, panels);
}

b_view pack_b(const factor_block *b, char *buffer) {
    b_view panels = packed_panels(widened(b->type), steps_for(b->type, b->depth), b->lines, buffer);
    if (b->elements.row_stride == tn_dtype_size(b->dtype)) {
        pack_rows(b, panels);
        return panels;
    }
    factor_block lines = *b;
    for (int64_t left = 0; left < b->lines; left += panel_columns(b->type)) {
        lines.elements = tile_from(b->elements, left, 0);
        lines.lines = min(b->lines - left, panel_columns(b->type));
        if (is_half(b->type)) {
            char *second_half = buffer + panels.panel_stride / 2;
            pack_panel(&lines, second_half, panels.step_stride / 2);
            widen_halves(b->type, buffer, second_half, panels.panel_stride / 4);
        } else {
            pack_panel(&lines, buffer, panels.step_stride);
        }
        buffer += panels.panel_stride;
    }
    return panels;
}

b_view widen_panels(product_type type, b_view panels, int64_t steps, int64_t columns, char *buffer) {
    b_view wide = packed_panels(PRODUCT_F32, steps, columns, buffer);
    for (int64_t panel = 0; panel < divide_up(columns, panel_columns(type)); panel++) {
        const char *source = panels.data + panel * panels.panel_stride;
        char *target = buffer + panel * wide.panel_stride;
        if (2 * panels.step_stride == wide.step_stride)
            widen_halves(type, target, source, wide.panel_stride / 4);
        else
            for (int64_t step = 0; step < steps; step++)
                widen_halves(type, target + step * wide.step_stride, source + step * panels.step_stride,
                             wide.step_stride / 4);
    }
    return wide;
}
