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
#include "macrokernel.h"

ALWAYS_INLINE void rank1_update(gemm_type type, int mr, vu8 *acc, row_view a, int64_t k, vu8 b) {
    UNROLLED for (int i = 0; i < mr; i++) {
        vu8 a_value = broadcast_a(type, a.data + i * a.stride + k * a_unit_size(type), 0);
        acc[i] = multiply_add(type, acc[i], a_value, b);
    }
}

/* Gives a vector for each row of A. kc is at most K_BLOCK. */
ALWAYS_INLINE void microkernel(gemm_type type, int mr, vu8 *results, row_view a, const line_set *columns,
                               int64_t kc) {
    const int64_t lanes = lane_count(type);
    const line_set b = *columns;
    vu8 acc[GEMV_COL_MAJOR_ROWS] = {0};

    int64_t k = 0;
    for (; k + lanes <= kc; k += lanes) {
        vu8 square[LANES32];
        load_transposed(type, &b, k, square);
        UNROLLED for (int i = 0; i < lanes; i++) {
            rank1_update(type, mr, acc, a, k + i, square[i]);
        }
    }

    vu8 tail[LANES32];
    if (k < kc)
        load_transposed_tail(type, columns, k, kc - k, tail);
    for (int64_t i = 0; i < kc - k; i++)
        rank1_update(type, mr, acc, a, k + i, tail[i]);

    UNROLLED for (int i = 0; i < mr; i++) {
        results[i] = acc[i];
    }
}

typedef void (*microkernel_fn)(vu8 *results, row_view a, const line_set *b, int64_t kc);

#define DEFINE_ONE(type, mr)                                                                                 \
    static void gemv_col_major_##type##_##mr(vu8 *results, row_view a, const line_set *b, int64_t kc) {      \
        microkernel(GEMM_##type, mr, results, a, b, kc);                                                     \
    }
#define DEFINE(type) DEFINE_ONE(type, 1) DEFINE_ONE(type, 2) DEFINE_ONE(type, 3) DEFINE_ONE(type, 4)
EACH_LINE_TYPE(DEFINE)

#define LIST(type)                                                                                           \
    [GEMM_##type] = {gemv_col_major_##type##_1, gemv_col_major_##type##_2, gemv_col_major_##type##_3,        \
                     gemv_col_major_##type##_4},
static const microkernel_fn microkernels[GEMM_TYPES][GEMV_COL_MAJOR_ROWS] = {EACH_LINE_TYPE(LIST)};

/* A vector of B's columns, for the K_BLOCK from `k`: in place, or copied if too few are left to fill the
 * lanes. */
static line_set columns_at(const macrokernel_args *args, int64_t column, int64_t k, line_buffer *buffer) {
    const gemm_type type = args->type;
    const int64_t stride = args->b.panel_stride;
    const int64_t count = min(args->nc - column, lane_count(type));
    const char *start = args->b.data + column * stride + k * b_unit_size(type);
    if (count == lane_count(type))
        return lines_at(type, start, stride, args->kc);

    const char *starts[LANES32];
    for (int64_t lane = 0; lane < count; lane++)
        starts[lane] = start + lane * stride;
    return gather_lines(type, starts, count, b_unit_size(type), min(args->kc - k, K_BLOCK), buffer);
}

void gemv_col_major(const macrokernel_args *args) {
    const gemm_type type = args->type;
    line_buffer buffer;
    buffer.dirty_lanes = LANES32;

    for (int64_t column = 0; column < args->nc; column += lane_count(type)) {
        int64_t bytes = min(args->nc - column, lane_count(type)) * acc_size(type);

        for (int64_t k = 0; k < args->kc; k += K_BLOCK) {
            vu8 acc[GEMV_COL_MAJOR_ROWS];
            line_set b = columns_at(args, column, k, &buffer);
            row_view a = {.data = args->a.data + k * a_unit_size(type), .stride = args->a.stride};
            microkernels[type][args->mc - 1](acc, a, &b, min(args->kc - k, K_BLOCK));

            for (int64_t row = 0; row < args->mc; row++)
                store_c(type, args->c.data + row * args->c.stride + column * acc_size(type), acc[row], bytes,
                        args->accumulates || k > 0);
        }
    }
}
