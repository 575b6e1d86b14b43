/* load_lines and store_lines: the transposes between a tensor's lines and the lanes. Each function here
 * copies in both directions, and `loads` says which. */
#include "../../engine/vec_transpose.h"
#include "lanes.h"

/* Transposes LANES contiguous lines, a square of vectors at a time. A square reads and writes whole vectors,
 * which stays fast even where the lines' distance is a power of two and they compete for a cache set. The
 * first and the last square overlap their neighbours, so that the others can be aligned. */
ALWAYS_INLINE void transpose_squares(tile lines, tile values, int64_t length, bool loads) {
    enum { MIN_SQUARES_TO_ALIGN = 8 };
    bool can_align = lines.row_stride % VECTOR_BYTES == 0 && length >= (int64_t)MIN_SQUARES_TO_ALIGN * LANES;
    int64_t skew = can_align ? (int64_t)((uintptr_t)lines.data % VECTOR_BYTES) / REAL_SIZE : 0;

    for (int64_t next = -skew; next < length; next += LANES) {
        int64_t first = min(max(next, 0), length - LANES);
        row_view in_lines = {.data = lines.data + first * REAL_SIZE, .stride = lines.row_stride};
        row_view in_values = {.data = values.data + first * values.column_stride,
                              .stride = values.column_stride};
        row_view source = loads ? in_lines : in_values;
        row_view target = loads ? in_values : in_lines;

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

static void copy_reals(tile lines, tile values, int64_t count, int64_t length, bool loads) {
    if (count == LANES && length >= LANES && lines.column_stride == REAL_SIZE)
        transpose_squares(lines, values, length, loads);
    else if (loads)
        tile_copy(values, lines, count, length, REAL_SIZE);
    else
        tile_copy(lines, values, count, length, REAL_SIZE);
}

/* For LANES complex lines that lie side by side, so that two vectors hold an element of each line. */
static void copy_interleaved(vcomplex *values, fft_lines lines, bool loads) {
    for (int64_t i = 0; i < lines.length; i++) {
        char *elements = tile_from(lines.elements, 0, i).data;
        if (loads) {
            vu8 first = load(elements);
            vu8 second = load(elements + VECTOR_BYTES);
            values[i] = (vcomplex){(vreal)unzip_lanes(first, second, REAL_SIZE, false),
                                   (vreal)unzip_lanes(first, second, REAL_SIZE, true)};
        } else {
            store(elements, zip_lanes((vu8)values[i].re, (vu8)values[i].im, REAL_SIZE, false));
            store(elements + VECTOR_BYTES, zip_lanes((vu8)values[i].re, (vu8)values[i].im, REAL_SIZE, true));
        }
    }
}

static void copy_lines(char *values, int64_t lanes, fft_lines lines, bool loads) {
    const int64_t part_stride = lanes * REAL_SIZE;
    const int64_t complex_size = sizeof(scomplex);

    /* Two views of `values`, with a row for each lane: all the parts, and the real parts alone. */
    tile parts = tile_at(values, REAL_SIZE, part_stride);
    tile numbers = tile_at(values, REAL_SIZE, 2 * part_stride);
    if (lines.length == 0)
        return;

    if (lines.form != COMPLEX_ELEMENTS) {
        copy_reals(lines.elements, lines.form == REAL_PAIRS ? parts : numbers, lines.count, lines.length,
                   loads);
    } else if (lines.elements.column_stride == complex_size) {
        copy_reals(tile_at(lines.elements.data, lines.elements.row_stride, REAL_SIZE), parts, lines.count,
                   2 * lines.length, loads);
    } else if (lines.elements.row_stride == complex_size && lines.count == LANES) {
        copy_interleaved((vcomplex *)values, lines, loads);
    } else {
        /* Any other strides: the real parts, and then the imaginary parts. */
        copy_reals(lines.elements, numbers, lines.count, lines.length, loads);
        lines.elements.data += REAL_SIZE;
        numbers.data += part_stride;
        copy_reals(lines.elements, numbers, lines.count, lines.length, loads);
    }
}

void load_lines(void *values, int64_t lanes, int64_t room, fft_lines lines) {
    /* Zero the numbers that the lines do not fill completely. */
    int64_t filled = lines.form == REAL_PAIRS ? lines.length / 2 : lines.length;
    int64_t size = lanes * (int64_t)sizeof(scomplex);
    if (lines.form == REAL_PARTS || lines.count < lanes)
        filled = 0;
    if (filled < room)
        memset((char *)values + filled * size, 0, (size_t)((room - filled) * size));

    copy_lines(values, lanes, lines, true);
}

void store_lines(const void *values, int64_t lanes, fft_lines lines) {
    copy_lines((char *)values, lanes, lines, false);
}
