#include "converted.h"

#include "convert.h"

/* In elements of at most 8 bytes. */
enum { CHUNK = 1024 };

void run_converted_row(char *const operands[TN_LOOP_OPERANDS], int64_t count, const void *arguments,
                       row_mode mode) {
    const converted_row *how = arguments;
    bool converts_output = how->given[0] != how->wanted[0];
    if (!converts_output && how->given[1] == how->wanted[1] && how->given[2] == how->wanted[2]) {
        how->row(operands, count, &how->argument, mode);
        return;
    }
    _Alignas(64) char buffers[3][CHUNK * sizeof(double)];
    for (int64_t done = 0; done < count; done += CHUNK) {
        int64_t length = min(CHUNK, count - done);
        char *starts[TN_LOOP_OPERANDS] = {0}, *chunk[TN_LOOP_OPERANDS] = {0};
        for (int i = 0; i < 3 && how->given[i]; i++) {
            bool is_fixed = i > 0 && mode >> i & 1;
            starts[i] = operands[i] + (is_fixed ? 0 : done * tn_dtype_size(how->given[i]));
            chunk[i] = how->given[i] == how->wanted[i] ? starts[i] : buffers[i];
            if (i > 0 && chunk[i] != starts[i])
                convert_elements(chunk[i], how->wanted[i], starts[i], how->given[i],
                                 is_fixed ? LANES32 : length);
        }
        how->row(chunk, length, &how->argument, converts_output ? mode & ~(row_mode)STREAMING : mode);
        if (!converts_output)
            continue;
        row_dtypes dtypes = {.target = how->given[0], .source = how->wanted[0]};
        converting_row(dtypes.target, dtypes.source)(OPERANDS(starts[0], chunk[0]), length, &dtypes,
                                                     mode & STREAMING);
    }
}

static bool is_dense_tile(typed_tile operand, int64_t rows, int64_t columns) {
    return has_rows_of(operand, operand.dtype, columns) &&
           (rows == 1 || operand.view.row_stride == columns * tn_dtype_size(operand.dtype));
}

/* A side that is not dense passes through a buffer. */
static void convert_chunk(typed_tile target, typed_tile source, int64_t rows, int64_t columns) {
    _Alignas(64) char before[CHUNK * sizeof(double)], after[CHUNK * sizeof(double)];
    int64_t source_size = tn_dtype_size(source.dtype), target_size = tn_dtype_size(target.dtype);
    bool gathers = !is_dense_tile(source, rows, columns), scatters = !is_dense_tile(target, rows, columns);
    if (gathers)
        tile_copy(tile_at(before, columns * source_size, source_size), source.view, rows, columns,
                  source_size);
    convert_elements(scatters ? after : target.view.data, target.dtype, gathers ? before : source.view.data,
                     source.dtype, rows * columns);
    if (scatters)
        tile_copy(target.view, tile_at(after, columns * target_size, target_size), rows, columns,
                  target_size);
}

void tile_convert(typed_tile target, typed_tile source, int64_t rows, int64_t columns) {
    enum { LONG_ROW = 48, TRANSPOSED_ROWS = 16 };
    if (target.dtype == source.dtype) {
        tile_copy(target.view, source.view, rows, columns, tn_dtype_size(target.dtype));
        return;
    }
    bool has_rows = has_rows_of(target, target.dtype, columns) && has_rows_of(source, source.dtype, columns);
    if (has_rows && columns >= LONG_ROW) {
        for (int64_t row = 0; row < rows; row++)
            convert_elements(tile_from(target.view, row, 0).data, target.dtype,
                             tile_from(source.view, row, 0).data, source.dtype, columns);
        return;
    }
    int64_t width = min(columns, CHUNK / min(max(rows, 1), TRANSPOSED_ROWS)), height = CHUNK / max(width, 1);
    for (int64_t top = 0; top < rows; top += height)
        for (int64_t left = 0; left < columns; left += width)
            convert_chunk(typed(tile_from(target.view, top, left), target.dtype),
                          typed(tile_from(source.view, top, left), source.dtype), min(height, rows - top),
                          min(width, columns - left));
}
