#include "converted.h"

#include "convert.h"

/* The capacity of a conversion buffer, in elements of up to 8 bytes. */
enum { CHUNK = 1024 };

void run_converted_row(char *const operands[TN_LOOP_OPERANDS], int64_t count, const void *arguments,
                       row_mode mode) {
    const converted_row *spec = arguments;
    bool converts_output = spec->given[0] != spec->wanted[0];
    if (!converts_output && spec->given[1] == spec->wanted[1] && spec->given[2] == spec->wanted[2]) {
        spec->row(operands, count, &spec->argument, mode);
        return;
    }

    _Alignas(CACHE_LINE) char buffers[3][CHUNK * sizeof(double)];
    for (int64_t done = 0; done < count; done += CHUNK) {
        int64_t length = min(CHUNK, count - done);

        /* Convert a chunk of each input that is not in the wanted dtype. */
        char *starts[TN_LOOP_OPERANDS] = {0}, *chunk[TN_LOOP_OPERANDS] = {0};
        for (int i = 0; i < 3 && spec->given[i]; i++) {
            bool is_broadcast = i > 0 && (mode >> i & 1);
            starts[i] = operands[i] + (is_broadcast ? 0 : done * tn_dtype_size(spec->given[i]));
            chunk[i] = spec->given[i] == spec->wanted[i] ? starts[i] : buffers[i];
            if (i > 0 && chunk[i] != starts[i])
                convert_elements(chunk[i], spec->wanted[i], starts[i], spec->given[i],
                                 is_broadcast ? LANES32 : length);
        }

        /* Only the step that writes the real output may stream. */
        spec->row(chunk, length, &spec->argument, converts_output ? mode & ~(row_mode)STREAMING : mode);
        if (!converts_output)
            continue;

        row_dtypes dtypes = {.target = spec->given[0], .source = spec->wanted[0]};
        converting_row(dtypes.target, dtypes.source)(OPERANDS(starts[0], chunk[0]), length, &dtypes,
                                                     mode & STREAMING);
    }
}

static bool is_dense_tile(typed_tile operand, int64_t rows, int64_t columns) {
    return has_rows_of(operand, operand.dtype, columns) &&
           (rows == 1 || operand.view.row_stride == columns * tn_dtype_size(operand.dtype));
}

/* Converts at most CHUNK elements. A source or target that is not dense goes through a buffer. */
static void convert_chunk(typed_tile target, typed_tile source, int64_t rows, int64_t columns) {
    _Alignas(CACHE_LINE) char packed[CHUNK * sizeof(double)], converted[CHUNK * sizeof(double)];
    int64_t source_size = tn_dtype_size(source.dtype);
    int64_t target_size = tn_dtype_size(target.dtype);
    bool packs = !is_dense_tile(source, rows, columns);
    bool unpacks = !is_dense_tile(target, rows, columns);

    if (packs)
        tile_copy(tile_at(packed, columns * source_size, source_size), source.view, rows, columns,
                  source_size);
    convert_elements(unpacks ? converted : target.view.data, target.dtype, packs ? packed : source.view.data,
                     source.dtype, rows * columns);
    if (unpacks)
        tile_copy(target.view, tile_at(converted, columns * target_size, target_size), rows, columns,
                  target_size);
}

void tile_convert(typed_tile target, typed_tile source, int64_t rows, int64_t columns) {
    enum { LONG_ROW = 48, TRANSPOSED_ROWS = 16 };
    if (target.dtype == source.dtype) {
        tile_copy(target.view, source.view, rows, columns, tn_dtype_size(target.dtype));
        return;
    }

    /* Long contiguous rows are converted where they lie. */
    bool has_rows = has_rows_of(target, target.dtype, columns) && has_rows_of(source, source.dtype, columns);
    if (has_rows && columns >= LONG_ROW) {
        for (int64_t row = 0; row < rows; row++)
            convert_elements(tile_from(target.view, row, 0).data, target.dtype,
                             tile_from(source.view, row, 0).data, source.dtype, columns);
        return;
    }

    /* Otherwise go by chunks, which are tall enough for a vector transpose if there are that many rows. */
    int64_t width = min(columns, CHUNK / min(max(rows, 1), TRANSPOSED_ROWS));
    int64_t height = CHUNK / max(width, 1);
    for (int64_t top = 0; top < rows; top += height)
        for (int64_t left = 0; left < columns; left += width)
            convert_chunk(typed(tile_from(target.view, top, left), target.dtype),
                          typed(tile_from(source.view, top, left), source.dtype), min(height, rows - top),
                          min(width, columns - left));
}

typedef struct converted_plan {
    converted_row row;
    map_plan map;
} converted_plan;

tn_status prepare_converted_row(const tn_call *call, tn_prepared *prepared, row_fn row, tn_dtype wanted,
                                double argument, int64_t cost) {
    converted_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return out_of_memory(call);

    const tn_tensor *second = call->input_count > 1 ? call->inputs[1] : NULL;
    tn_dtype dtype = call->inputs[0]->dtype;
    plan->row = (converted_row){
        .row = row, .argument = argument, .given = {dtype, dtype}, .wanted = {wanted, wanted}};
    if (second) {
        plan->row.given[2] = dtype;
        plan->row.wanted[2] = wanted;
    }

    map_prepare(&plan->map, call->outputs[0], call->inputs[0], second, NULL, cost);
    return TN_OK;
}

tn_status run_converted_rows(const tn_call *call) {
    const converted_plan *plan = call->plan;
    char *second = call->input_count > 1 ? call->inputs[1]->data : NULL;
    map_run(call->host, &plan->map, run_converted_row, &plan->row,
            OPERANDS(call->outputs[0]->data, call->inputs[0]->data, second));
    return TN_OK;
}
