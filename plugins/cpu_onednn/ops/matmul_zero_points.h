/* oneDNN applies zero points in f32, which is not exact. So the epilogue applies them, in wrapping 32-bit
 * integers. With p the zero point of a row of a, and q that of a column of b:
 *
 *     sum((a - p) (b - q)) = sum(a b) - p sum(b) - q (sum(a) - k p) */
#ifndef CPU_ONEDNN_MATMUL_ZERO_POINTS_H
#define CPU_ONEDNN_MATMUL_ZERO_POINTS_H

#include "matmul_tiling.h"

void sum_columns(const int8_t *b, tn_matrix_strides strides, int64_t rows, int64_t columns, uint32_t *sums);
void subtract_zero_points(const tn_call *call, const tn_product *axes, const output_tile *tile);

#endif
