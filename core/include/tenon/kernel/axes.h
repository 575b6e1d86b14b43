/* The loops of the reductions, cumsum, the quantisation pair and the matrix products. Each result starts as
 * all zeros. Strides are in bytes. For C, C++ and CUDA. */
#ifndef TENON_KERNEL_AXES_H
#define TENON_KERNEL_AXES_H

#include <tenon/kernel/loop.h>
#include <tenon/plugin.h>

/* In both loops, operand 0 is the output and operand 1 the input. They are ordered by the input's memory. */
typedef struct tn_reduction {
    tn_loop kept, reduced;
} tn_reduction;

TN_INLINE void tn_reduction_of(const tn_call *call, tn_reduction *reduction) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];
    int keeps_dims = y->rank == x->rank;
    int32_t output_back = 0;
    for (int32_t back = 0; back < x->rank; back++) {
        int32_t axis = x->rank - 1 - back;
        int is_reduced = (int)(call->params[TN_REDUCE_AXES].u >> axis & 1);
        int64_t input_stride = tn_broadcast_stride(x, back);
        if (is_reduced)
            tn_loop_add(&reduction->reduced, x->shape[axis], 0, input_stride, 0, 0);
        else
            tn_loop_add(&reduction->kept, x->shape[axis], tn_broadcast_stride(y, output_back), input_stride,
                        0, 0);
        if (!is_reduced || keeps_dims)
            output_back++;
    }
    tn_loop_sort(&reduction->kept, 1);
    tn_loop_merge(&reduction->kept);
    tn_loop_sort(&reduction->reduced, 1);
    tn_loop_merge(&reduction->reduced);
}

/* Step i of a line is `start` + i `stride` from the line's offset, so a reverse sum looks like any other. */
typedef struct tn_scan {
    tn_loop lines;
    int64_t length, start[2], stride[2];
    int32_t exclusive;
} tn_scan;

TN_INLINE void tn_scan_of(const tn_call *call, tn_scan *scan) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];
    int32_t axis = (int32_t)call->params[TN_CUMSUM_AXIS].i;
    int32_t axis_back = y->rank - 1 - axis;
    scan->length = y->shape[axis];
    scan->exclusive = (int32_t)call->params[TN_CUMSUM_EXCLUSIVE].i;
    scan->stride[0] = tn_broadcast_stride(y, axis_back);
    scan->stride[1] = tn_broadcast_stride(x, axis_back);
    for (int operand = 0; operand < 2; operand++) {
        scan->start[operand] = 0;
        if (call->params[TN_CUMSUM_REVERSE].i) {
            scan->start[operand] = (scan->length - 1) * scan->stride[operand];
            scan->stride[operand] = -scan->stride[operand];
        }
    }
    for (int32_t back = 0; back < y->rank; back++)
        if (back != axis_back)
            tn_loop_add(&scan->lines, y->shape[y->rank - 1 - back], tn_broadcast_stride(y, back),
                        tn_broadcast_stride(x, back), 0, 0);
    tn_loop_sort(&scan->lines, 0);
    tn_loop_merge(&scan->lines);
}

/* Over y, x, the scale and the zero point. Not yet sorted or merged. */
TN_INLINE void tn_quantization_loop(const tn_call *call, tn_loop *loop) {
    const tn_tensor *y = call->outputs[0];
    for (int32_t back = 0; back < y->rank; back++) {
        int32_t axis = y->rank - 1 - back;
        int64_t scale_stride = 0;
        int64_t zero_point_stride = 0;
        if (axis == call->params[TN_QUANTIZE_AXIS].i) {
            scale_stride = tn_broadcast_stride(call->inputs[1], 0);
            zero_point_stride = tn_broadcast_stride(call->inputs[2], 0);
        }
        tn_loop_add(loop, y->shape[axis], tn_broadcast_stride(y, back),
                    tn_broadcast_stride(call->inputs[0], back), scale_stride, zero_point_stride);
    }
}

typedef struct tn_matrix_strides {
    int64_t row, column; /* 0 along an axis of length 1. */
} tn_matrix_strides;

/* y [m, n] = a [m, k] b [k, n] at each position of `batch`, whose operands are y, a and b. `zero_points` has
 * the same positions, and operands 1 and 2 are matmul_integer's zero points. */
typedef struct tn_product {
    int64_t m, n, k;
    tn_matrix_strides y, a, b;
    int64_t a_zero_stride, b_zero_stride; /* From row to row of a, and from column to column of b. */
    tn_loop batch, zero_points;
} tn_product;

TN_INLINE void tn_product_of(const tn_call *call, tn_product *product) {
    const tn_tensor *y = call->outputs[0];
    const tn_tensor *a = call->inputs[0];
    const tn_tensor *b = call->inputs[1];
    const tn_tensor *a_zero = NULL;
    const tn_tensor *b_zero = NULL;
    if (call->input_count > 2) {
        a_zero = call->inputs[2];
        b_zero = call->inputs[3];
    }

    /* A vector a is one row and a vector b is one column, and y lacks that axis. */
    int32_t has_m = a->rank > 1;
    int32_t has_n = b->rank > 1;
    product->k = a->shape[a->rank - 1];
    product->a.row = tn_broadcast_stride(a, 1);
    product->a.column = tn_broadcast_stride(a, 0);
    if (has_n) {
        product->n = b->shape[b->rank - 1];
        product->b.row = tn_broadcast_stride(b, 1);
        product->b.column = tn_broadcast_stride(b, 0);
        product->y.column = tn_broadcast_stride(y, 0);
    } else {
        product->n = 1;
        product->b.row = tn_broadcast_stride(b, 0);
        product->b.column = 0;
        product->y.column = 0;
    }
    if (has_m) {
        product->m = a->shape[a->rank - 2];
        product->y.row = tn_broadcast_stride(y, has_n);
    } else {
        product->m = 1;
        product->y.row = 0;
    }

    /* a's zero points are [m] or [..., m, 1]. */
    if (a_zero && a_zero->rank > 1)
        product->a_zero_stride = tn_broadcast_stride(a_zero, 1);
    else
        product->a_zero_stride = tn_broadcast_stride(a_zero, 0);
    product->b_zero_stride = tn_broadcast_stride(b_zero, 0);

    int32_t matrix_rank = has_m + has_n;
    int32_t batch_rank = y->rank - matrix_rank;
    for (int32_t back = 0; back < batch_rank; back++) {
        int64_t length = y->shape[batch_rank - 1 - back];
        tn_loop_add(&product->batch, length, tn_broadcast_stride(y, back + matrix_rank),
                    tn_broadcast_stride(a, back + 2), tn_broadcast_stride(b, back + 2), 0);
        tn_loop_add(&product->zero_points, length, 0, tn_broadcast_stride(a_zero, back + 2),
                    tn_broadcast_stride(b_zero, back + 2), 0);
    }
    tn_loop_merge(&product->batch);
    tn_loop_merge(&product->zero_points);
}

/* For a BLAS: the distance in elements between a matrix's rows if those are contiguous and in order, or else
 * 0. Exchange the arguments in pairs to ask the same of its columns. */
TN_INLINE int64_t tn_row_pitch(int64_t rows, int64_t columns, int64_t row_stride, int64_t column_stride,
                               int64_t size) {
    if (columns > 1 && column_stride != size)
        return 0;
    if (rows == 1)
        return columns;
    if (row_stride < columns * size)
        return 0; /* The rows overlap or run backwards. */
    return row_stride / size;
}

#endif
