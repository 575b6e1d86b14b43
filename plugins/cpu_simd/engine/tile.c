#include "tile.h"

#include "vec_transpose.h"

/* A row of fewer columns is too short to be the inner loop. */
enum { MIN_COLUMNS = 4 };

/* The scalar fallback, for any strides. */
ALWAYS_INLINE void copy_elements(tile target, tile source, int64_t rows, int64_t columns, size_t size) {
    if (columns < MIN_COLUMNS && rows > columns) {
        target = transposed(target);
        source = transposed(source);
        int64_t old_rows = rows;
        rows = columns;
        columns = old_rows;
    }

    for (int64_t row = 0; row < rows; row++)
#pragma GCC unroll 4
        for (int64_t column = 0; column < columns; column++)
            memcpy(tile_from(target, row, column).data, tile_from(source, row, column).data, size);
}

/* Two overlapping moves of `move_bytes` each cover a row of `move_bytes` to twice as many. */
ALWAYS_INLINE void copy_short_rows(tile target, tile source, int64_t rows, int64_t bytes, size_t move_bytes) {
    for (int64_t row = 0; row < rows; row++) {
        char *out = tile_from(target, row, 0).data;
        const char *in = tile_from(source, row, 0).data;
        memcpy(out, in, move_bytes);
        memcpy(out + bytes - move_bytes, in + bytes - move_bytes, move_bytes);
    }
}

/* Aligned vector stores, between an unaligned first and last vector that overlap them. memcpy is avoided,
 * because its `rep movsb` is many times slower for some alignments on some processors. */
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
    /* Dense tiles are a single row. */
    if (rows > 1 && target.row_stride == bytes && source.row_stride == bytes) {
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

/* Copies every other element of the source's rows. The last vector of a row is read from one element earlier,
 * so that nothing past the row is touched. */
ALWAYS_INLINE void copy_stride_2(tile target, tile source, int64_t rows, int64_t columns, size_t size) {
    const int64_t lanes = VECTOR_BYTES / (int64_t)size;
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t column = 0; column + lanes < columns; column += lanes) {
            const char *in = tile_from(source, row, column).data;
            store(tile_from(target, row, column).data,
                  unzip_lanes(load(in), load(in + VECTOR_BYTES), size, false));
        }

        const char *last = tile_from(source, row, columns - lanes).data - size;
        store(tile_from(target, row, columns - lanes).data,
              unzip_lanes(load(last), load(last + VECTOR_BYTES), size, true));
    }
}

/* Broadcasts each row's single source element along the row. */
ALWAYS_INLINE void fill_rows(tile target, tile source, int64_t rows, int64_t bytes, size_t size) {
    for (int64_t row = 0; row < rows; row++) {
        char *out = tile_from(target, row, 0).data;
        vu8 value = broadcast_element(tile_from(source, row, 0).data, size);

        int64_t done = 0;
        for (; done + VECTOR_BYTES <= bytes; done += VECTOR_BYTES)
            store(out + done, value);
        if (done < bytes)
            store_part(out + done, value, bytes - done);
    }
}

/* The transpose microkernel, which writes 16 / size rows of one vector each. The loads do the part of the
 * transpose that crosses 16-byte pieces, so the shuffles stay within pieces. */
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

/* `target` has contiguous rows, and `source` contiguous columns. The last block in each direction overlaps
 * the block before it, so there is no tail. */
ALWAYS_INLINE void transpose(tile target, tile source, int64_t rows, int64_t columns, size_t size) {
    const int64_t height = (int64_t)(16 / size);
    const int64_t width = (int64_t)(VECTOR_BYTES / size);
    if (rows < height || columns < width) {
        copy_elements(target, source, rows, columns, size);
        return;
    }

    /* A band of rows covers a cache line of each source column. */
    const int64_t band_height = CACHE_LINE / 16 * height;
    for (int64_t band = 0; band < rows; band += band_height)
        for (int64_t next_column = 0; next_column < columns; next_column += width)
            for (int64_t next_row = band; next_row < min(rows, band + band_height); next_row += height) {
                int64_t row = min(next_row, rows - height);
                int64_t column = min(next_column, columns - width);
                transpose_block(tile_from(target, row, column), tile_from(source, row, column), size);
            }
}

/* Picks the kernel for the strides. `size` is a constant here. */
ALWAYS_INLINE void copy_sized(tile target, tile source, int64_t rows, int64_t columns, size_t size) {
    const int64_t element_stride = (int64_t)size;
    bool wide = target.column_stride == element_stride && columns >= MIN_COLUMNS;

    if (target.column_stride == element_stride && source.column_stride == element_stride && columns >= 2)
        copy_rows(target, source, rows, columns * element_stride);
    else if (wide && source.column_stride == 0)
        fill_rows(target, source, rows, columns * element_stride, size);
    else if (wide && source.column_stride == 2 * element_stride && columns * element_stride > VECTOR_BYTES &&
             source.row_stride != element_stride)
        copy_stride_2(target, source, rows, columns, size);
    else if (wide && source.row_stride == element_stride)
        transpose(target, source, rows, columns, size);
    else
        copy_elements(target, source, rows, columns, size);
}

void tile_copy(tile target, tile source, int64_t rows, int64_t columns, int64_t size) {
    /* The kernels want the target's contiguous axis as the columns. */
    if ((target.column_stride != size && target.row_stride == size) || columns == 1) {
        target = transposed(target);
        source = transposed(source);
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

/* Loops over the planes, unless they are small and looping over the rows leaves larger tiles. */
void stack_copy(stack target, stack source, extent lengths, int64_t size) {
    enum { LARGE_PLANE = 256 }; /* In elements. */
    if (lengths.planes <= lengths.rows || lengths.rows * lengths.columns >= LARGE_PLANE) {
        for (int64_t i = 0; i < lengths.planes; i++)
            tile_copy(tile_at(target.data + i * target.plane_stride, target.row_stride, target.column_stride),
                      tile_at(source.data + i * source.plane_stride, source.row_stride, source.column_stride),
                      lengths.rows, lengths.columns, size);
    } else {
        for (int64_t i = 0; i < lengths.rows; i++)
            tile_copy(tile_at(target.data + i * target.row_stride, target.plane_stride, target.column_stride),
                      tile_at(source.data + i * source.row_stride, source.plane_stride, source.column_stride),
                      lengths.planes, lengths.columns, size);
    }
}
