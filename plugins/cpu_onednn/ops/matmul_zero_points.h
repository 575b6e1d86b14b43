/* oneDNN applies zero points in f32, which is not exact. So they are taken off afterwards:
 * (a - p)(b - q) sums to ab - p sum(b) - q (sum(a) - k p). */
#ifndef CPU_ONEDNN_MATMUL_ZERO_POINTS_H
#define CPU_ONEDNN_MATMUL_ZERO_POINTS_H

#include "matmul_tiling.h"

void sum_columns(const int8_t *b, tn_matrix_strides strides, int64_t rows, int64_t columns, uint32_t *sums);
void subtract_zero_points(const tn_call *call, const tn_product *axes, const output_tile *tile);

#endif
