/* The zero points of 8-bit products, which are taken off afterwards. Over k terms, (a - p)(b - q) sums to
 * sum(ab) - p sum(b) - q (sum(a) - k p). All of it wraps, so it is exact at any length. */
#ifndef CPU_SIMD_ENGINE_GEMM_ZERO_POINTS_H
#define CPU_SIMD_ENGINE_GEMM_ZERO_POINTS_H

#include "macrokernel.h"

/* Both add to `sums` if the block `continues`. The column sums have room for whole vectors. */
#define sum_rows_of_a PER_ISA(sum_rows_of_a)
void sum_rows_of_a(product_type type, row_view a, int64_t rows, int64_t steps, bool continues,
                   uint32_t *sums);
#define sum_columns_of_b PER_ISA(sum_columns_of_b)
void sum_columns_of_b(b_view b, int64_t columns, int64_t steps, bool continues, uint32_t *sums);

/* Of the factors as they were packed. A zero point is NULL where it is 0 for every line, and the other
 * factor's sums are then not needed. */
typedef struct zero_points {
    const uint32_t *a_zeros, *a_sums; /* For each row. */
    const uint32_t *b_zeros, *b_sums; /* For each column, with room for whole vectors. */
    int64_t depth;
} zero_points;

#define subtract_zero_points PER_ISA(subtract_zero_points)
void subtract_zero_points(const zero_points *terms, row_view sums, int64_t rows, int64_t columns);

#endif
