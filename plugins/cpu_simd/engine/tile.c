#include "tile.h"

#include "vec_transpose.h"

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
            memcpy(tile_from(target, row, column).data, tile_from(source, row, column).data, size);
}

/* Two moves of `part` bytes, which overlap, cover a row of up to twice that. */
ALWAYS_INLINE void copy_short_rows(tile target, tile source, int64_t rows, int64_t bytes, size_t part) {
    for (int64_t row = 0; row < rows; row++) {
        char *out = tile_from(target, row, 0).data;
        const char *in = tile_from(source, row, 0).data;
        memcpy(out, in, part);
        memcpy(out + bytes - part, in + bytes - part, part);
    }
}

/* Not memcpy, whose string instruction is many times slower for some alignments on some processors. */
static void copy_long_rows(tile target, tile source, int64_t rows, int64_t bytes) {
    for (int64_t row = 0; row < rows; row++) {
        char *out = tile_from(target, row, 0).data;
        const char *in = tile_from(source, row, 0).data;
        store(out, load(in));
#pragma GCC unroll 4
        for (int64_t done = VECTOR_BYTES - (int64_t)((uintptr_t)out % VECTOR_BYTES);
             done < bytes - VECTOR_BYTES; done += VECTOR_BYTES)
            store(out + done, load(in + done));
        store(out + bytes - VECTOR_BYTES, load(in + bytes - VECTOR_BYTES));
    }
}

static void copy_rows(tile target, tile source, int64_t rows, int64_t bytes) {
    if (target.row_stride == bytes && source.row_stride == bytes) {
        bytes *= rows;
        rows = 1;
    }
    if (bytes <= 4)
        copy_short_rows(target, source, rows, bytes, 2);
    else if (bytes <= 8)
        copy_short_rows(target, source, rows, bytes, 4);
    else if (bytes <= 16)
        copy_short_rows(target, source, rows, bytes, 8);
    else if (bytes <= 32)
        copy_short_rows(target, source, rows, bytes, 16);
    else if (bytes <= 64)
        copy_short_rows(target, source, rows, bytes, 32);
    else if (bytes <= 128)
        copy_short_rows(target, source, rows, bytes, 64);
    else if (bytes <= 256)
        copy_short_rows(target, source, rows, bytes, 128);
    else
        copy_long_rows(target, source, rows, bytes);
}

/* The source has every other element. The last vector of a row is read from one element earlier, so that
 * nothing past the row is touched. */
ALWAYS_INLINE void copy_alternate(tile target, tile source, int64_t rows, int64_t columns, size_t size) {
    const int64_t lanes = VECTOR_BYTES / (int64_t)size;
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t column = 0; column + lanes < columns; column += lanes) {
            const char *in = tile_from(source, row, column).data;
            store(tile_from(target, row, column).data,
                  alternate_lanes(load(in), load(in + VECTOR_BYTES), size, false));
        }
        const char *last = tile_from(source, row, columns - lanes).data - size;
        store(tile_from(target, row, columns - lanes).data,
              alternate_lanes(load(last), load(last + VECTOR_BYTES), size, true));
    }
}

ALWAYS_INLINE void fill_rows(tile target, tile source, int64_t rows, int64_t bytes, size_t size) {
    for (int64_t row = 0; row < rows; row++) {
        char *out = tile_from(target, row, 0).data;
        vu8 value = repeated(tile_from(source, row, 0).data, size);
        int64_t done = 0;
        for (; done + VECTOR_BYTES <= bytes; done += VECTOR_BYTES)
            store(out + done, value);
        if (done < bytes)
            store_part(out + done, value, bytes - done);
    }
}

/* Writes 16 / size rows of one vector each. The loads do the part of the transpose that crosses 16-byte
 * lanes, so the shuffles do not have to. */
ALWAYS_INLINE void transpose_block(tile target, tile source, size_t size) {
    const int side = (int)(16 / size);
    vu8 rows[16];
    UNROLLED for (int i = 0; i < side; i++) {
        rows[i] = load_pieces(tile_from(source, 0, i).data, side * source.column_stride);
    }
    transpose_within_pieces(rows, size);
    UNROLLED for (int i = 0; i < side; i++) {
        store(tile_from(target, i, 0).data, rows[i]);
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
            for (int64_t next_row = band; next_row < min(rows, band + 4 * height); next_row += height) {
                int64_t row = min(next_row, rows - height);
                int64_t column = min(next_column, columns - width);
                transpose_block(tile_from(target, row, column), tile_from(source, row, column), size);
            }
}

ALWAYS_INLINE void copy_sized(tile target, tile source, int64_t rows, int64_t columns, size_t size) {
    const int64_t step = (int64_t)size;
    bool wide = target.column_stride == step && columns >= 4;
    if (target.column_stride == step && source.column_stride == step && columns >= 2)
        copy_rows(target, source, rows, columns * step);
    else if (wide && source.column_stride == 0)
        fill_rows(target, source, rows, columns * step, size);
    else if (wide && source.column_stride == 2 * step && columns * step > VECTOR_BYTES &&
             source.row_stride != step)
        copy_alternate(target, source, rows, columns, size);
    else if (wide && source.row_stride == step)
        transpose(target, source, rows, columns, size);
    else
        copy_elements(target, source, rows, columns, size);
}

void tile_copy(tile target, tile source, int64_t rows, int64_t columns, int64_t size) {
    if ((target.column_stride != size && target.row_stride == size) || columns == 1) {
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

/* The loop is over the planes or the rows, whichever leaves the larger tiles. */
void stack_copy(stack target, stack source, extent lengths, int64_t size) {
    bool by_plane = lengths.planes <= lengths.rows || lengths.rows * lengths.columns >= 256;
    for (int64_t i = 0; by_plane && i < lengths.planes; i++)
        tile_copy(tile_at(target.data + i * target.plane_stride, target.row_stride, target.column_stride),
                  tile_at(source.data + i * source.plane_stride, source.row_stride, source.column_stride),
                  lengths.rows, lengths.columns, size);
    for (int64_t i = 0; !by_plane && i < lengths.rows; i++)
        tile_copy(tile_at(target.data + i * target.row_stride, target.plane_stride, target.column_stride),
                  tile_at(source.data + i * source.row_stride, source.plane_stride, source.column_stride),
                  lengths.planes, lengths.columns, size);
}
