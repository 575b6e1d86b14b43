/* A call of a matrix product, as axes that each operand steps along. y = left right may also be
 * computed as its transpose, and then the left factor is b. */
#ifndef CPU_SIMD_MATMUL_SHAPE_H
#define CPU_SIMD_MATMUL_SHAPE_H

#include "../../engine/axis_list.h"
#include "../../engine/gemm/arithmetic.h"

/* The last four are those of linear and linear_integer. */
enum { Y, LEFT, RIGHT, LEFT_ZERO, RIGHT_ZERO, LEFT_SCALE, RIGHT_SCALE, BIAS, RESIDUAL };

/* Which input of the operator each operand after the factors is, or 0. */
typedef struct further_inputs {
    uint32_t zero_points, scales; /* That of a, which that of b follows. */
    uint32_t bias;                /* The residual follows it. */
} further_inputs;

typedef struct matmul_shape {
    product_type type;
    tn_dtype dtypes[RIGHT + 1];
    further_inputs further;
    bool is_transposed;
    strided_axis inner, columns;
    axis_list rows; /* Batch axes along which the right factor stays the same can be rows too. */
    axis_list batch;
} matmul_shape;

/* Completes a shape that has its further inputs. Its batch axes are not joined yet. */
#define read_shape PER_ISA(matmul_read_shape)
void read_shape(const tn_call *call, matmul_shape *shape);

#define has_operand PER_ISA(matmul_has_operand)
bool has_operand(const tn_call *call, const matmul_shape *shape, int operand);

#define start_of PER_ISA(matmul_start_of)
position start_of(const tn_call *call, const matmul_shape *shape);

/* Whether y is f16 or bf16, and so narrower than its sums. */
static inline bool rounds_sums(const matmul_shape *shape) {
    return tn_dtype_size(shape->dtypes[Y]) == 2;
}

/* linear and linear_integer have an ending. */
static inline bool has_ending(const matmul_shape *shape) {
    return shape->further.bias != 0;
}

/* The rows must be a single axis. */
#define transpose_shape PER_ISA(matmul_transpose_shape)
void transpose_shape(matmul_shape *shape);

/* Moves the batch axes that share the right factor into the rows: those that continue the rows' one axis, or
 * all. The other batch axes are joined where they can be. */
#define fold_batch PER_ISA(matmul_fold_batch)
void fold_batch(matmul_shape *shape, bool all);

#endif
