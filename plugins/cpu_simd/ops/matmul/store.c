/* From whole sums to the result. */
#include "../../engine/epilogue.h"
#include "plan.h"

static tile tile_of(const matmul_shape *shape, const position *place, int operand) {
    return tile_at(place->at[operand], shape->rows.axes[0].stride[operand], shape->columns.stride[operand]);
}

/* Each i32 sum becomes an f32, times the product of its two scales. */
static void scale_sums(row_view sums, int64_t rows, int64_t columns, tile row_scales, tile column_scales) {
    enum { CHUNK = 512 };
    _Alignas(64) float scales[CHUNK];
    for (int64_t left = 0; left < columns; left += CHUNK) {
        int64_t count = min(CHUNK, columns - left);
        strided_copy(scales, sizeof(float), tile_from(column_scales, 0, left).data,
                     column_scales.column_stride, count, sizeof(float));
        for (int64_t row = 0; row < rows; row++) {
            float row_scale = *(const float *)tile_from(row_scales, row, 0).data;
            int32_t *whole = (int32_t *)from_row(sums, row).data + left;
            float *scaled = (float *)whole;
#pragma omp simd
            for (int64_t i = 0; i < count; i++)
                scaled[i] = (float)whole[i] * (row_scale * scales[i]);
        }
    }
}

void store_layer_rows(const tn_call *call, const matmul_shape *shape, position place, row_view sums,
                      int64_t rows, int64_t columns) {
    ending steps = {.dtype = shape->dtypes[Y],
                    .activation = (int)call->params[TN_ACTIVATION].i,
                    .y = tile_of(shape, &place, Y),
                    .bias = tile_of(shape, &place, BIAS),
                    .residual = tile_of(shape, &place, RESIDUAL)};
    apply_ending(&steps, sums, rows, columns);
}

void store_rows(const tn_call *call, position place, row_view sums, int64_t rows, int64_t columns) {
    const matmul_shape *shape = &((const matmul_plan *)call->plan)->shape;
    tn_dtype dtype = shape->dtypes[Y];
    tile y = tile_of(shape, &place, Y);
    if (!has_ending(shape)) {
        if (y.data != sums.data)
            tile_convert(typed(y, dtype), typed_rows(sums, rounds_sums(shape) ? TN_F32 : dtype), rows,
                         columns);
        return;
    }
    if (shape->further.scales)
        scale_sums(sums, rows, columns, tile_of(shape, &place, LEFT_SCALE),
                   tile_of(shape, &place, RIGHT_SCALE));
    store_layer_rows(call, shape, place, sums, rows, columns);
}
