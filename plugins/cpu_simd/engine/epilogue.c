#include "epilogue.h"

/* An operand that cannot be used in place passes through a buffer of so many elements. */
enum { CHUNK = 2048, CHUNK_ROWS = 16 };

static bool is_usable(const ending *steps, tile operand, int64_t columns) {
    return !operand.data || has_rows_of(typed(operand, steps->dtype), working_dtype(steps->dtype), columns);
}

/* A bias with one value for each row is used as a single column. */
static int64_t bias_columns(const ending *steps, int64_t columns) {
    bool is_per_row =
        steps->bias.data && steps->bias.column_stride == 0 && steps->dtype == working_dtype(steps->dtype);
    return is_per_row ? 1 : columns;
}

static row_view rows_of(const ending *steps, tile operand, int64_t rows, int64_t columns, char *buffer) {
    if (is_usable(steps, operand, columns))
        return (row_view){.data = operand.data, .stride = operand.row_stride};
    tn_dtype working = working_dtype(steps->dtype);
    row_view staged = {.data = buffer, .stride = operand.row_stride ? columns * tn_dtype_size(working) : 0};
    tile_convert(typed_rows(staged, working), typed(operand, steps->dtype), staged.stride ? rows : 1,
                 columns);
    return staged;
}

static void finish_chunk(const ending *steps, row_view sums, int64_t rows, int64_t columns) {
    _Alignas(64) char bias[CHUNK * sizeof(double)], residual[CHUNK * sizeof(double)];
    bool writes_y = is_usable(steps, steps->y, columns);
    ending_rows work = {.sums = sums,
                        .y = sums,
                        .bias = rows_of(steps, steps->bias, rows, bias_columns(steps, columns), bias),
                        .bias_is_per_row = steps->bias.data && bias_columns(steps, columns) == 1,
                        .rows = rows,
                        .columns = columns};
    if (writes_y)
        work.y = (row_view){.data = steps->y.data, .stride = steps->y.row_stride};
    *(steps->adds_residual_first ? &work.before : &work.after) =
        rows_of(steps, steps->residual, rows, columns, residual);
    bool has_steps = steps->bias.data || steps->residual.data || steps->activation != TN_ACTIVATION_NONE;
    if (has_steps || work.y.data != sums.data)
        FOR_DTYPE(endings, steps->dtype)->by_activation[steps->activation](&work);
    if (!writes_y)
        tile_convert(typed(steps->y, steps->dtype), typed_rows(sums, working_dtype(steps->dtype)), rows,
                     columns);
}

static tile moved_to(tile operand, int64_t row, int64_t column) {
    return operand.data ? tile_from(operand, row, column) : operand;
}

void apply_ending(const ending *steps, row_view sums, int64_t rows, int64_t columns) {
    if (is_usable(steps, steps->bias, bias_columns(steps, columns)) &&
        is_usable(steps, steps->residual, columns)) {
        finish_chunk(steps, sums, rows, columns);
        return;
    }
    int64_t width = min(columns, CHUNK / min(rows, CHUNK_ROWS) / 16 * 16), height = CHUNK / width;
    int64_t size = tn_dtype_size(working_dtype(steps->dtype));
    ending chunk = *steps;
    for (int64_t top = 0; top < rows; top += height)
        for (int64_t left = 0; left < columns; left += width) {
            chunk.y = tile_from(steps->y, top, left);
            chunk.bias = moved_to(steps->bias, top, left);
            chunk.residual = moved_to(steps->residual, top, left);
            row_view part = {.data = from_row(sums, top).data + left * size, .stride = sums.stride};
            finish_chunk(&chunk, part, min(height, rows - top), min(width, columns - left));
        }
}
