#include "epilogue.h"

/* An operand that cannot be read in place is converted into a buffer, a chunk at a time. A chunk has
 * CHUNK elements, in at least CHUNK_ROWS rows if there are so many, and is cut at multiples of
 * CHUNK_COLUMN_UNIT. */
enum { CHUNK = 2048, CHUNK_ROWS = 16, CHUNK_COLUMN_UNIT = 16 };

/* Whether the kernels can take the operand in place. They can take an absent operand. */
static bool is_usable(const epilogue *post, tile operand, int64_t columns) {
    return !operand.data || has_rows_of(typed(operand, post->dtype), working_dtype(post->dtype), columns);
}

/* A bias with one value for each row is used as a single column. */
static int64_t bias_columns(const epilogue *post, int64_t columns) {
    bool is_per_row =
        post->bias.data && post->bias.column_stride == 0 && post->dtype == working_dtype(post->dtype);
    return is_per_row ? 1 : columns;
}

/* The operand as the kernels take it: in place, or converted into `buffer`. */
static row_view rows_of(const epilogue *post, tile operand, int64_t rows, int64_t columns, char *buffer) {
    if (is_usable(post, operand, columns))
        return (row_view){.data = operand.data, .stride = operand.row_stride};

    /* A row that is broadcast is converted once. */
    tn_dtype working = working_dtype(post->dtype);
    row_view staged = {.data = buffer, .stride = operand.row_stride ? columns * tn_dtype_size(working) : 0};
    tile_convert(typed_rows(staged, working), typed(operand, post->dtype), staged.stride ? rows : 1, columns);
    return staged;
}

static void apply_to_chunk(const epilogue *post, row_view acc, int64_t rows, int64_t columns) {
    _Alignas(CACHE_LINE) char bias[CHUNK * sizeof(double)], residual[CHUNK * sizeof(double)],
        multiplier[CHUNK * sizeof(double)];
    const int64_t activation = post->activation[TN_ACTIVATION].i;
    bool writes_y = is_usable(post, post->y, columns);
    epilogue_rows args = {.acc = acc,
                          .y = acc,
                          .bias = rows_of(post, post->bias, rows, bias_columns(post, columns), bias),
                          .bias_is_per_row = post->bias.data && bias_columns(post, columns) == 1,
                          .multiplier = rows_of(post, post->multiplier, rows, columns, multiplier),
                          .rows = rows,
                          .columns = columns,
                          .clip_min = post->activation[TN_ACTIVATION_MIN].f,
                          .clip_max = post->activation[TN_ACTIVATION_MAX].f};
    if (writes_y)
        args.y = (row_view){.data = post->y.data, .stride = post->y.row_stride};
    row_view *residual_slot = post->adds_residual_first ? &args.residual_before : &args.residual_after;
    *residual_slot = rows_of(post, post->residual, rows, columns, residual);

    bool has_arithmetic =
        post->bias.data || post->residual.data || post->multiplier.data || activation != TN_ACTIVATION_NONE;
    if (has_arithmetic || args.y.data != acc.data)
        FOR_DTYPE(epilogues, post->dtype)->by_activation[activation](&args);

    /* For a y that the kernel cannot write, the results are in acc. */
    if (!writes_y)
        tile_convert(typed(post->y, post->dtype), typed_rows(acc, working_dtype(post->dtype)), rows, columns);
}

static tile moved_to(tile operand, int64_t row, int64_t column) {
    return operand.data ? tile_from(operand, row, column) : operand;
}

void apply_epilogue(const epilogue *post, row_view acc, int64_t rows, int64_t columns) {
    /* Without buffers, a chunk may have any size. */
    if (is_usable(post, post->bias, bias_columns(post, columns)) &&
        is_usable(post, post->residual, columns) && is_usable(post, post->multiplier, columns)) {
        apply_to_chunk(post, acc, rows, columns);
        return;
    }

    int64_t width = min(columns, CHUNK / min(rows, CHUNK_ROWS) / CHUNK_COLUMN_UNIT * CHUNK_COLUMN_UNIT);
    int64_t height = CHUNK / width;
    int64_t size = tn_dtype_size(working_dtype(post->dtype));

    epilogue chunk = *post;
    for (int64_t top = 0; top < rows; top += height)
        for (int64_t left = 0; left < columns; left += width) {
            chunk.y = tile_from(post->y, top, left);
            chunk.bias = moved_to(post->bias, top, left);
            chunk.multiplier = moved_to(post->multiplier, top, left);
            chunk.residual = moved_to(post->residual, top, left);

            row_view part = {.data = from_row(acc, top).data + left * size, .stride = acc.stride};
            apply_to_chunk(&chunk, part, min(height, rows - top), min(width, columns - left));
        }
}
