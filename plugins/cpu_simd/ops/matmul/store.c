/* From a finished C to y: the conversion of matmul, the epilogue of linear, and linear_integer's scales. */
#include "../../engine/epilogue.h"
#include "plan.h"

static tile tile_of(const matmul_shape *shape, const position *place, int operand) {
    return tile_at(place->at[operand], shape->rows.axes[0].stride[operand], shape->columns.stride[operand]);
}

/* In place, from i32 to f32: C[i][j] = C[i][j] (row_scale[i] column_scale[j]). */
static void dequantize(row_view c, int64_t rows, int64_t columns, tile row_scales, tile column_scales) {
    enum { CHUNK = 512 };
    _Alignas(CACHE_LINE) float scales[CHUNK];

    for (int64_t column = 0; column < columns; column += CHUNK) {
        int64_t count = min(CHUNK, columns - column);
        strided_copy(scales, sizeof(float), tile_from(column_scales, 0, column).data,
                     column_scales.column_stride, count, sizeof(float));

        for (int64_t row = 0; row < rows; row++) {
            float row_scale = *(const float *)tile_from(row_scales, row, 0).data;
            int32_t *integers = (int32_t *)from_row(c, row).data + column;
            float *scaled = (float *)integers;
#pragma omp simd
            for (int64_t i = 0; i < count; i++)
                scaled[i] = (float)integers[i] * (row_scale * scales[i]);
        }
    }
}

void store_through_epilogue(const tn_call *call, const matmul_shape *shape, position place, row_view c,
                            int64_t rows, int64_t columns) {
    epilogue post = {.dtype = shape->dtypes[Y],
                     .activation = call->params,
                     .y = tile_of(shape, &place, Y),
                     .bias = tile_of(shape, &place, BIAS),
                     .multiplier = tile_of(shape, &place, MULTIPLIER),
                     .residual = tile_of(shape, &place, RESIDUAL)};
    apply_epilogue(&post, c, rows, columns);
}

void store_rows(const tn_call *call, position place, row_view c, int64_t rows, int64_t columns) {
    const matmul_shape *shape = &((const matmul_plan *)call->plan)->shape;
    if (!has_epilogue(shape)) {
        tile y = tile_of(shape, &place, Y);
        if (y.data != c.data)
            tile_convert(typed(y, shape->dtypes[Y]), typed_rows(c, acc_dtype(shape)), rows, columns);
        return;
    }

    if (shape->indices.scales)
        dequantize(c, rows, columns, tile_of(shape, &place, A_SCALE), tile_of(shape, &place, B_SCALE));
    store_through_epilogue(call, shape, place, c, rows, columns);
}
