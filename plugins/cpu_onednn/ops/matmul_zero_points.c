#include "matmul_zero_points.h"

#include <tenon/kernel/convert.h>

static uint32_t zero_point_at(const tn_tensor *zero_points, int64_t offset) {
    if (!zero_points)
        return 0;
    return (uint32_t)tn_load_integer((const char *)zero_points->data + offset, zero_points->dtype);
}

static uint32_t row_sum(const char *row, tn_dtype dtype, const tn_product *axes) {
    const uint8_t *bytes = (const uint8_t *)row;
    const uint8_t flip = dtype == TN_I8 ? 128 : 0; /* Flipping the sign bit of an i8 adds 128. */
    const int64_t length = axes->k;
    const int64_t stride = axes->a.column;

    uint32_t sum = 0;
    if (stride == 1) {
#pragma omp simd reduction(+ : sum)
        for (int64_t inner = 0; inner < length; inner++)
            sum += bytes[inner] ^ flip;
    } else {
        for (int64_t inner = 0; inner < length; inner++)
            sum += bytes[inner * stride] ^ flip;
    }
    return sum - flip * (uint32_t)length;
}

void sum_columns(const int8_t *b, tn_matrix_strides strides, int64_t rows, int64_t columns, uint32_t *sums) {
    memset(sums, 0, (size_t)columns * sizeof *sums);
    for (int64_t row = 0; row < rows; row++)
        for (int64_t i = 0; i < columns; i++)
            sums[i] += (uint32_t)b[row * strides.row + i * strides.column];
}

void subtract_zero_points(const tn_call *call, const tn_product *axes, const output_tile *tile) {
    enum { BAND = 1024 };
    const tn_tensor *a_zero = call->inputs[2];
    const tn_tensor *b_zero = call->inputs[3];
    for (int64_t left = 0; left < tile->columns; left += BAND) {
        int64_t width = tile->columns - left;
        if (width > BAND)
            width = BAND;

        uint32_t b_sums[BAND] = {0};
        if (tile->b_sums)
            memcpy(b_sums, tile->b_sums + left, (size_t)width * sizeof *b_sums);
        else if (a_zero)
            sum_columns((const int8_t *)tile->b + left * axes->b.column, axes->b, axes->k, width, b_sums);

        uint32_t q[BAND];
        for (int64_t i = 0; i < width; i++)
            q[i] = zero_point_at(b_zero, tile->b_zero_offset + (left + i) * axes->b_zero_stride);

        for (int64_t row = 0; row < tile->rows; row++) {
            uint32_t p = zero_point_at(a_zero, tile->a_zero_offset + row * axes->a_zero_stride);
            uint32_t a_sum = 0 - (uint32_t)axes->k * p;
            if (b_zero)
                a_sum += row_sum(tile->a + row * axes->a.row, call->inputs[0]->dtype, axes);
            uint32_t *sums = (uint32_t *)(tile->y + row * axes->y.row) + left;
#pragma omp simd
            for (int64_t i = 0; i < width; i++)
                sums[i] -= p * b_sums[i] + q[i] * a_sum;
        }
    }
}
