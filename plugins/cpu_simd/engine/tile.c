#include "tile.h"

#include "vec.h"

static inline tile flipped(tile view) {
    return (tile){.data = view.data, .row_stride = view.column_stride, .column_stride = view.row_stride};
}

static inline tile corner(tile view, int64_t row, int64_t column) {
    view.data += row * view.row_stride + column * view.column_stride;
    return view;
}

ALWAYS_INLINE void copy_elements(tile target, tile source, int64_t rows, int64_t columns, size_t size) {
    if (columns < 4 && rows > columns) {
        target = flipped(target);
        source = flipped(source);
        int64_t old_rows = rows;
        rows = columns;
        columns = old_rows;
    }
    for (int64_t row = 0; row < rows; row++)
#pragma GCC unroll 4
        for (int64_t column = 0; column < columns; column++)
            memcpy(corner(target, row, column).data, corner(source, row, column).data, size);
}

ALWAYS_INLINE void copy_rows(tile target, tile source, int64_t rows, int64_t bytes) {
    for (int64_t row = 0; row < rows; row++) {
        char *out = corner(target, row, 0).data;
        const char *in = corner(source, row, 0).data;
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
    switch (size) {
    case 1:
        return SPLAT(vu8, (uint8_t)low);
    case 2:
        return (vu8)SPLAT(vu16, (uint16_t)low);
    case 4:
        return (vu8)SPLAT(vu32, (uint32_t)low);
    default:
        return (vu8)SPLAT(vu64, low);
    }
}

ALWAYS_INLINE void fill_rows(tile target, tile source, int64_t rows, int64_t bytes, size_t size) {
    for (int64_t row = 0; row < rows; row++) {
        char *out = corner(target, row, 0).data;
        vu8 value = repeated(corner(source, row, 0).data, size);
        int64_t done = 0;
        for (; done + VECTOR_BYTES <= bytes; done += VECTOR_BYTES)
            store(out + done, value);
        store_part(out + done, value, bytes - done);
    }
}

/* Writes 16 / size rows of one vector each. The loads do the part of the transpose that crosses 16-byte
 * lanes, so the shuffles do not have to. */
ALWAYS_INLINE void transpose_block(tile target, tile source, size_t size) {
    const int side = (int)(16 / size);
    vu8 rows[16], next[16];
    UNROLLED for (int i = 0; i < side; i++) {
        rows[i] = load_pieces(corner(source, 0, i).data, side * source.column_stride);
    }
    UNROLLED for (int stage = 0; stage < __builtin_ctz((unsigned)side); stage++) {
        UNROLLED for (int i = 0; i < side; i++) {
            next[i] = interleave(rows[i / 2], rows[i / 2 + side / 2], size, i % 2);
        }
        UNROLLED for (int i = 0; i < side; i++) {
            rows[i] = next[i];
        }
    }
    UNROLLED for (int i = 0; i < side; i++) {
        store(corner(target, i, 0).data, rows[i]);
    }
}

/* `target` has contiguous rows and `source` contiguous columns. The last block of each side overlaps the one
 * before. */
ALWAYS_INLINE void transpose(tile target, tile source, int64_t rows, int64_t columns, size_t size) {
    const int64_t height = (int64_t)(16 / size);
    const int64_t width = (int64_t)(VECTOR_BYTES / size);
    if (rows < height || columns < width) {
        copy_elements(target, source, rows, columns, size);
        return;
    }
    for (int64_t band = 0; band < rows; band += 4 * height)
        for (int64_t next_column = 0; next_column < columns; next_column += width)
            for (int64_t next_row = band; next_row < lesser(rows, band + 4 * height); next_row += height) {
                int64_t row = lesser(next_row, rows - height);
                int64_t column = lesser(next_column, columns - width);
                transpose_block(corner(target, row, column), corner(source, row, column), size);
            }
}

ALWAYS_INLINE void copy_sized(tile target, tile source, int64_t rows, int64_t columns, size_t size) {
    const int64_t step = (int64_t)size;
    bool wide = target.column_stride == step && columns >= 4;
    if (wide && source.column_stride == step)
        copy_rows(target, source, rows, columns * step);
    else if (wide && source.column_stride == 0)
        fill_rows(target, source, rows, columns * step, size);
    else if (wide && source.row_stride == step)
        transpose(target, source, rows, columns, size);
    else
        copy_elements(target, source, rows, columns, size);
}

void tile_copy(tile target, tile source, int64_t rows, int64_t columns, int64_t size) {
    if (target.column_stride != size && target.row_stride == size) {
        target = flipped(target);
        source = flipped(source);
        int64_t old_rows = rows;
        rows = columns;
        columns = old_rows;
    }
    switch (size) {
    case 1:
        copy_sized(target, source, rows, columns, 1);
        break;
    case 2:
        copy_sized(target, source, rows, columns, 2);
        break;
    case 4:
        copy_sized(target, source, rows, columns, 4);
        break;
    case 8:
        copy_sized(target, source, rows, columns, 8);
        break;
    default:
        copy_sized(target, source, rows, columns, 16);
    }
}
