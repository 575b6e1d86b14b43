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

TN_INLINE void tn_reduction_of(const tn_call *call, tn_reduction *to) {
    const tn_tensor *x = call->inputs[0], *y = call->outputs[0];
    for (int32_t back = 0, output_back = 0; back < x->rank; back++) {
        int32_t axis = x->rank - 1 - back, reduced = (int32_t)(call->params[TN_REDUCE_AXES].u >> axis & 1);
        tn_loop_add(reduced ? &to->reduced : &to->kept, x->shape[axis],
                    reduced ? 0 : tn_broadcast_stride(y, output_back), tn_broadcast_stride(x, back), 0, 0);
        output_back += !reduced || y->rank == x->rank;
    }
    tn_loop_sort(&to->kept, 1);
    tn_loop_merge(&to->kept);
    tn_loop_sort(&to->reduced, 1);
    tn_loop_merge(&to->reduced);
}

/* Step i of a line is `start` + i `stride` from the line's offset, so a reverse sum looks like any other. */
typedef struct tn_scan {
    tn_loop lines;
    int64_t length, start[2], stride[2];
    int32_t exclusive;
} tn_scan;

TN_INLINE void tn_scan_of(const tn_call *call, tn_scan *to) {
    const tn_tensor *both[] = {call->outputs[0], call->inputs[0]};
    int32_t rank = both[0]->rank, own = rank - 1 - (int32_t)call->params[TN_CUMSUM_AXIS].i;
    to->length = both[0]->shape[rank - 1 - own];
    to->exclusive = (int32_t)call->params[TN_CUMSUM_EXCLUSIVE].i;
    for (int i = 0; i < 2; i++) {
        int64_t stride = tn_broadcast_stride(both[i], own), reverse = call->params[TN_CUMSUM_REVERSE].i;
        to->start[i] = reverse ? (to->length - 1) * stride : 0;
        to->stride[i] = reverse ? -stride : stride;
    }
    for (int32_t back = 0; back < rank; back++)
        if (back != own)
            tn_loop_add(&to->lines, both[0]->shape[rank - 1 - back], tn_broadcast_stride(both[0], back),
                        tn_broadcast_stride(both[1], back), 0, 0);
    tn_loop_sort(&to->lines, 0);
    tn_loop_merge(&to->lines);
}

/* Over y, x, the scale and the zero point. Not yet sorted or merged. */
TN_INLINE void tn_quantization_loop(const tn_call *call, tn_loop *to) {
    const tn_tensor *y = call->outputs[0];
    for (int32_t back = 0; back < y->rank; back++) {
        int along = y->rank - 1 - back == call->params[TN_QUANTIZE_AXIS].i;
        tn_loop_add(to, y->shape[y->rank - 1 - back], tn_broadcast_stride(y, back),
                    tn_broadcast_stride(call->inputs[0], back),
                    along ? tn_broadcast_stride(call->inputs[1], 0) : 0,
                    along ? tn_broadcast_stride(call->inputs[2], 0) : 0);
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

TN_INLINE void tn_product_of(const tn_call *call, tn_product *to) {
    const tn_tensor *y = call->outputs[0], *a = call->inputs[0], *b = call->inputs[1];
    const tn_tensor *a_zero = call->input_count > 2 ? call->inputs[2] : NULL,
                    *b_zero = call->input_count > 2 ? call->inputs[3] : NULL;
    int32_t has_m = a->rank > 1, has_n = b->rank > 1;
    to->m = has_m ? a->shape[a->rank - 2] : 1;
    to->n = has_n ? b->shape[b->rank - 1] : 1;
    to->k = a->shape[a->rank - 1];
    to->y.row = has_m ? tn_broadcast_stride(y, has_n) : 0;
    to->y.column = has_n ? tn_broadcast_stride(y, 0) : 0;
    to->a.row = tn_broadcast_stride(a, 1);
    to->a.column = tn_broadcast_stride(a, 0);
    to->b.row = tn_broadcast_stride(b, has_n);
    to->b.column = has_n ? tn_broadcast_stride(b, 0) : 0;
    to->a_zero_stride = tn_broadcast_stride(a_zero, a_zero && a_zero->rank > 1);
    to->b_zero_stride = tn_broadcast_stride(b_zero, 0);
    for (int32_t back = 0; back < y->rank - has_m - has_n; back++) {
        int64_t length = y->shape[y->rank - 1 - has_m - has_n - back];
        tn_loop_add(&to->batch, length, tn_broadcast_stride(y, back + has_m + has_n),
                    tn_broadcast_stride(a, back + 2), tn_broadcast_stride(b, back + 2), 0);
        tn_loop_add(&to->zero_points, length, 0, tn_broadcast_stride(a_zero, back + 2),
                    tn_broadcast_stride(b_zero, back + 2), 0);
    }
    tn_loop_merge(&to->batch);
    tn_loop_merge(&to->zero_points);
}

/* For a BLAS: the distance in elements between a matrix's rows if those are contiguous and in order, or else
 * 0. Exchange the arguments in pairs to ask the same of its columns. */
TN_INLINE int64_t tn_row_pitch(int64_t rows, int64_t columns, int64_t row_stride, int64_t column_stride,
                               int64_t size) {
    if (columns > 1 && column_stride != size)
        return 0;
    return rows == 1 ? columns : row_stride >= columns * size ? row_stride / size : 0;
}

#endif
