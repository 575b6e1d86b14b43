#include "tile.h"

#include "vec.h"

static inline tile flipped(tile of) {
    return (tile){.data = of.data, .row_stride = of.column_stride, .column_stride = of.row_stride};
}

static inline tile corner(tile of, int64_t row, int64_t column) {
    of.data += row * of.row_stride + column * of.column_stride;
    return of;
}

ALWAYS_INLINE void copy_elements(tile to, tile from, int64_t rows, int64_t columns, size_t size) {
    if (columns < 4 && rows > columns) {
        to = flipped(to);
        from = flipped(from);
        int64_t longer = rows;
        rows = columns;
        columns = longer;
    }
    for (int64_t row = 0; row < rows; row++)
#pragma GCC unroll 4
        for (int64_t column = 0; column < columns; column++)
            memcpy(corner(to, row, column).data, corner(from, row, column).data, size);
}

ALWAYS_INLINE void copy_rows(tile to, tile from, int64_t rows, int64_t bytes) {
    for (int64_t row = 0; row < rows; row++) {
        char *out = corner(to, row, 0).data;
        const char *in = corner(from, row, 0).data;
        if (VECTOR_BYTES == 64 && bytes < VECTOR_BYTES)
            store_part(out, load_part(in, bytes), bytes);
        else
            memcpy(out, in, (size_t)bytes);
    }
}

ALWAYS_INLINE vu8 repeated(const char *element, size_t size) {
    uint64_t low = 0, high;
    memcpy(&low, element, size < 8 ? size : 8);
    if (size == 16) {
        memcpy(&high, element + 8, 8);
        return (vu8)BY_LANE(vu64, i % 2 ? high : low);
    }
    return size == 1   ? SPLAT(vu8, (uint8_t)low)
           : size == 2 ? (vu8)SPLAT(vu16, (uint16_t)low)
           : size == 4 ? (vu8)SPLAT(vu32, (uint32_t)low)
                       : (vu8)SPLAT(vu64, low);
}

ALWAYS_INLINE void fill_rows(tile to, tile from, int64_t rows, int64_t bytes, size_t size) {
    for (int64_t row = 0; row < rows; row++) {
        char *out = corner(to, row, 0).data;
        vu8 value = repeated(corner(from, row, 0).data, size);
        int64_t done = 0;
        for (; done + VECTOR_BYTES <= bytes; done += VECTOR_BYTES)
            store(out + done, value);
        store_part(out + done, value, bytes - done);
    }
}

/* Writes 16 / size rows of one vector each. The loads do the part of the transpose that crosses 16-byte
 * lanes, so the shuffles do not have to. */
ALWAYS_INLINE void transpose_block(tile to, tile from, size_t size) {
    const int side = (int)(16 / size);
    vu8 rows[16], next[16];
    UNROLLED for (int i = 0; i < side; i++) rows[i] =
        load_pieces(corner(from, 0, i).data, side * from.column_stride);
    UNROLLED for (int stage = 0; stage < __builtin_ctz((unsigned)side); stage++) {
        UNROLLED for (int i = 0; i < side; i++) next[i] =
            interleave(rows[i / 2], rows[i / 2 + side / 2], size, i % 2);
        UNROLLED for (int i = 0; i < side; i++) rows[i] = next[i];
    }
    UNROLLED for (int i = 0; i < side; i++) store(corner(to, i, 0).data, rows[i]);
}

/* `to` has contiguous rows and `from` contiguous columns. The last block of each side overlaps the one
 * before. */
ALWAYS_INLINE void transpose(tile to, tile from, int64_t rows, int64_t columns, size_t size) {
    const int64_t height = (int64_t)(16 / size), width = (int64_t)(VECTOR_BYTES / size);
    if (rows < height || columns < width) {
        copy_elements(to, from, rows, columns, size);
        return;
    }
    for (int64_t band = 0; band < rows; band += 4 * height)
        for (int64_t next_column = 0; next_column < columns; next_column += width)
            for (int64_t next_row = band; next_row < lesser(rows, band + 4 * height); next_row += height) {
                int64_t row = lesser(next_row, rows - height), column = lesser(next_column, columns - width);
                transpose_block(corner(to, row, column), corner(from, row, column), size);
            }
}

ALWAYS_INLINE void copy_sized(tile to, tile from, int64_t rows, int64_t columns, size_t size) {
    const int64_t step = (int64_t)size;
    bool wide = to.column_stride == step && columns >= 4;
    if (wide && from.column_stride == step)
        copy_rows(to, from, rows, columns * step);
    else if (wide && from.column_stride == 0)
        fill_rows(to, from, rows, columns * step, size);
    else if (wide && from.row_stride == step)
        transpose(to, from, rows, columns, size);
    else
        copy_elements(to, from, rows, columns, size);
}

void tile_copy(tile to, tile from, int64_t rows, int64_t columns, int64_t size) {
    if (to.column_stride != size && to.row_stride == size) {
        to = flipped(to);
        from = flipped(from);
        int64_t were_rows = rows;
        rows = columns;
        columns = were_rows;
    }
    switch (size) {
    case 1:
        copy_sized(to, from, rows, columns, 1);
        break;
    case 2:
        copy_sized(to, from, rows, columns, 2);
        break;
    case 4:
        copy_sized(to, from, rows, columns, 4);
        break;
    case 8:
        copy_sized(to, from, rows, columns, 8);
        break;
    default:
        copy_sized(to, from, rows, columns, 16);
    }
}
