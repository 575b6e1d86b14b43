#include "../../engine/vec_transpose.h"
#include "lanes.h"

/* A square reads and writes each cache line once, even where the lines' distance is a power of two. The first
 * and the last overlap their neighbours, so that the others can be aligned. */
ALWAYS_INLINE void copy_squares(tile lines, tile values, int64_t length, bool loads) {
    bool can_align = lines.row_stride % VECTOR_BYTES == 0 && length >= 8L * LANES;
    int64_t skew = can_align ? (int64_t)((uintptr_t)lines.data % VECTOR_BYTES) / REAL_SIZE : 0;
    for (int64_t next = -skew; next < length; next += LANES) {
        int64_t first = min(max(next, 0), length - LANES);
        row_view in_lines = {.data = lines.data + first * REAL_SIZE, .stride = lines.row_stride};
        row_view in_values = {.data = values.data + first * values.column_stride,
                              .stride = values.column_stride};
        row_view source = loads ? in_lines : in_values, target = loads ? in_values : in_lines;
        vu8 square[LANES];
        UNROLLED for (int i = 0; i < LANES; i++) {
            square[i] = load(from_row(source, i).data);
        }
        transpose_square(square, REAL_SIZE);
        UNROLLED for (int i = 0; i < LANES; i++) {
            store(from_row(target, i).data, square[i]);
        }
    }
}

static void copy_between(tile lines, tile values, int64_t count, int64_t length, bool loads) {
    if (count == LANES && length >= LANES && lines.column_stride == REAL_SIZE)
        copy_squares(lines, values, length, loads);
    else
        tile_copy(loads ? values : lines, loads ? lines : values, count, length, REAL_SIZE);
}

/* The lines' elements lie side by side, so two vectors hold one of each. */
static void move_neighbours(vcomplex *values, fft_lines lines, bool loads) {
    for (int64_t i = 0; i < lines.length; i++) {
        char *elements = tile_from(lines.elements, 0, i).data;
        if (loads) {
            vu8 first = load(elements), second = load(elements + VECTOR_BYTES);
            values[i] = (vcomplex){(vreal)alternate_lanes(first, second, REAL_SIZE, false),
                                   (vreal)alternate_lanes(first, second, REAL_SIZE, true)};
        } else {
            store(elements, zip_lanes((vu8)values[i].re, (vu8)values[i].im, REAL_SIZE, false));
            store(elements + VECTOR_BYTES, zip_lanes((vu8)values[i].re, (vu8)values[i].im, REAL_SIZE, true));
        }
    }
}

static void move_lines(char *values, int64_t lanes, fft_lines lines, bool loads) {
    const int64_t part_stride = lanes * REAL_SIZE, complex_size = sizeof(scomplex);
    tile parts = tile_at(values, REAL_SIZE, part_stride),
         numbers = tile_at(values, REAL_SIZE, 2 * part_stride);
    if (lines.length == 0)
        return;
    if (lines.form != COMPLEX_ELEMENTS) {
        copy_between(lines.elements, lines.form == REAL_PAIRS ? parts : numbers, lines.count, lines.length,
                     loads);
    } else if (lines.elements.column_stride == complex_size) {
        copy_between(tile_at(lines.elements.data, lines.elements.row_stride, REAL_SIZE), parts, lines.count,
                     2 * lines.length, loads);
    } else if (lines.elements.row_stride == complex_size && lines.count == LANES) {
        move_neighbours((vcomplex *)values, lines, loads);
    } else {
        copy_between(lines.elements, numbers, lines.count, lines.length, loads);
        lines.elements.data += REAL_SIZE;
        numbers.data += part_stride;
        copy_between(lines.elements, numbers, lines.count, lines.length, loads);
    }
}

void load_lines(void *values, int64_t lanes, int64_t room, fft_lines lines) {
    int64_t filled = lines.form == REAL_PAIRS ? lines.length / 2 : lines.length,
            size = lanes * (int64_t)sizeof(scomplex);
    if (lines.form == REAL_PARTS || lines.count < lanes)
        filled = 0;
    if (filled < room)
        memset((char *)values + filled * size, 0, (size_t)((room - filled) * size));
    move_lines(values, lanes, lines, true);
}

void store_lines(const void *values, int64_t lanes, fft_lines lines) {
    move_lines((char *)values, lanes, lines, false);
}
