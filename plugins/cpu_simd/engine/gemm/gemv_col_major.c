/* gemv for a few rows of A, and a column-major B: the usual matrix times a vector. Each lane is one column of
 * C, so squares of B are transposed as they are read.
 *
 *   for each vector of columns
 *     for each K_BLOCK of kc
 *       for each square of lanes x lanes in B: transpose it
 *         for each k of the square: acc[i][j] += A[i][k] B[k][j]
 *       C = acc, or C += acc
 */
#include "lines.h"

/* A vector of B's columns, for the K_BLOCK from `k`: in place, or copied if too few are left to fill the
 * lanes. */
static line_set columns_at(const macrokernel_args *args, int64_t column, int64_t k, line_buffer *buffer) {
    const gemm_kernel *kernel = args->kernel;
    const int64_t stride = args->b.panel_stride;
    const int64_t count = min(args->nc - column, kernel->lanes);
    const char *start = args->b.data + column * stride + k * kernel->b_unit_size;
    if (count == kernel->lanes)
        return args->b_is_cold ? lines_at(kernel, start, stride, args->kc)
                               : (line_set){.start = start, .stride = stride};

    const char *starts[LANES32];
    for (int64_t lane = 0; lane < count; lane++)
        starts[lane] = start + lane * stride;
    return gather_lines(kernel, starts, count, kernel->b_unit_size, min(args->kc - k, K_BLOCK), buffer);
}

/* For a single row, and a whole vector of columns. Returns how much of kc it has done. */
static int64_t multiply_block_pairs(const macrokernel_args *args, int64_t column) {
    const gemm_kernel *kernel = args->kernel;
    char *c = args->c.data + column * kernel->acc_size;
    int64_t k = 0;
    for (; k + 2L * K_BLOCK <= args->kc; k += 2L * K_BLOCK) {
        vu8 acc[2];
        line_set b = columns_at(args, column, k, NULL);
        kernel->lines->gemv_two_blocks(acc, args->a.data + k * kernel->a_unit_size, &b);
        kernel->lines->store(c, acc[0], VECTOR_BYTES, args->accumulates || k > 0);
        kernel->lines->store(c, acc[1], VECTOR_BYTES, true);
    }
    return k;
}

void gemv_col_major(const macrokernel_args *args) {
    const gemm_kernel *kernel = args->kernel;
    line_buffer buffer;
    buffer.dirty_lanes = LANES32;

    for (int64_t column = 0; column < args->nc; column += kernel->lanes) {
        int64_t bytes = min(args->nc - column, kernel->lanes) * kernel->acc_size;

        bool takes_pairs = args->mc == 1 && bytes == VECTOR_BYTES && !args->b_is_cold;
        int64_t done = takes_pairs ? multiply_block_pairs(args, column) : 0;
        for (int64_t k = done; k < args->kc; k += K_BLOCK) {
            vu8 acc[GEMV_COL_MAJOR_ROWS];
            line_set b = columns_at(args, column, k, &buffer);
            row_view a = {.data = args->a.data + k * kernel->a_unit_size, .stride = args->a.stride};
            kernel->lines->gemv[args->mc - 1](acc, a, &b, min(args->kc - k, K_BLOCK));

            for (int64_t row = 0; row < args->mc; row++)
                kernel->lines->store(args->c.data + row * args->c.stride + column * kernel->acc_size,
                                     acc[row], bytes, args->accumulates || k > 0);
        }
    }
}
