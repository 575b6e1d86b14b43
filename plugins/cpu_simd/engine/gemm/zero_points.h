/* The zero points of an int8 gemm, p of A and q of B, which are applied after the multiplication:
 *
 *   sum((a - p)(b - q)) = sum(a b) - p sum(b) - q (sum(a) - depth p)
 *
 * Every term wraps at 32 bits, so the result is right modulo 2^32 at any depth. */
#ifndef CPU_SIMD_GEMM_ZERO_POINTS_H
#define CPU_SIMD_GEMM_ZERO_POINTS_H

#include "kernel.h"

/* Both take operands as the macrokernels do, and with `accumulates` add to `sums`. The column sums need room
 * for whole vectors. */
#define sum_rows_of_a PER_ISA(sum_rows_of_a)
void sum_rows_of_a(const gemm_kernel *kernel, row_view a, int64_t mc, int64_t kc, bool accumulates,
                   uint32_t *sums);
#define sum_columns_of_b PER_ISA(sum_columns_of_b)
void sum_columns_of_b(b_view b, int64_t nc, int64_t kc, bool accumulates, uint32_t *sums);

/* Of A and B as they were packed. If an operand's zero points are all 0, they may be NULL, and the other
 * operand's sums are then not read. */
typedef struct zero_points {
    const uint32_t *a_zeros, *a_sums; /* For each row. */
    const uint32_t *b_zeros, *b_sums; /* For each column, with room for whole vectors. */
    int64_t depth;
} zero_points;

/* Turns a C of sum(a b) into sum((a - p)(b - q)). */
#define subtract_zero_points PER_ISA(subtract_zero_points)
void subtract_zero_points(const zero_points *terms, row_view c, int64_t mc, int64_t nc);

#endif
