/* A call of matmul, linear or their int8 forms, as axes along which each operand has a stride.
 *
 * A and B are the operands of the gemm. They start as the operator's first and second input. Computing the
 * transpose of y exchanges them, with their zero points and scales. */
#ifndef CPU_SIMD_MATMUL_SHAPE_H
#define CPU_SIMD_MATMUL_SHAPE_H

#include "../../engine/axis_list.h"
#include "../../engine/gemm/kernel.h"

/* The scales are linear_integer's. The last three are the epilogue's. */
enum { Y, A, B, A_ZERO, B_ZERO, A_SCALE, B_SCALE, BIAS, RESIDUAL, MULTIPLIER };

/* The optional operands come in pairs. Each field is the index of a pair's first input, or 0 if the operator
 * has no such pair. */
typedef struct input_indices {
    uint32_t zero_points; /* Of the first input, and then of the second. */
    uint32_t scales;      /* Likewise. */
    uint32_t bias;        /* And then the residual. */
    uint32_t multiplier;  /* It has no pair. */
} input_indices;

typedef struct matmul_shape {
    const gemm_kernel *kernel;
    tn_dtype dtypes[B + 1];
    input_indices indices;
    bool is_transposed;
    strided_axis inner, columns;
    axis_list rows; /* Batch axes along which B stays the same can be rows too. */
    axis_list batch;
} matmul_shape;

/* Fills a zeroed shape whose `indices` are set. The batch axes are not joined yet. */
#define read_shape PER_ISA(matmul_read_shape)
void read_shape(const tn_call *call, matmul_shape *shape);

#define has_operand PER_ISA(matmul_has_operand)
bool has_operand(const tn_call *call, const matmul_shape *shape, int operand);

/* The first element of each operand. */
#define start_of PER_ISA(matmul_start_of)
position start_of(const tn_call *call, const matmul_shape *shape);

/* Whether y is f16 or bf16, and so narrower than the accumulators. */
static inline bool y_is_half(const matmul_shape *shape) {
    return tn_dtype_size(shape->dtypes[Y]) == 2;
}

/* The dtype of the accumulators, for an operator without scales. */
static inline tn_dtype acc_dtype(const matmul_shape *shape) {
    return y_is_half(shape) ? TN_F32 : shape->dtypes[Y];
}

/* The linear operators have an epilogue. */
static inline bool has_epilogue(const matmul_shape *shape) {
    return shape->indices.bias != 0;
}

/* From y = A B to y' = B' A'. The rows must be a single axis. */
#define transpose_shape PER_ISA(matmul_transpose_shape)
void transpose_shape(matmul_shape *shape);

/* Moves batch axes that share B into the rows: all such axes, or without `all` only those that continue the
 * first axis of the rows. The other batch axes are joined where they can be. */
#define fold_batch PER_ISA(matmul_fold_batch)
void fold_batch(matmul_shape *shape, bool all);

#endif
