/* The rows of softmax and the norms. For C, C++ and CUDA. */
#ifndef TENON_KERNEL_ROWS_H
#define TENON_KERNEL_ROWS_H

#include <tenon/kernel/loop.h>

/* The number of positions on the axes from `first` to before `end`. */
TN_INLINE int64_t tn_count_between(const tn_tensor *tensor, int32_t first, int32_t end) {
    int64_t count = 1;
    for (int32_t axis = first; axis < end; axis++)
        count *= tensor->shape[axis];
    return count;
}

/* Whether a norm's scale or bias is one contiguous row, for the axes of x from `first` on. It need not be: it
 * may have any shape that broadcasts to x, and one with the right number of elements may still run across the
 * rows. */
TN_INLINE int tn_is_one_row(const tn_tensor *parameter, const tn_tensor *x, int32_t first) {
    int64_t stride = tn_dtype_size(parameter->dtype);
    for (int32_t axis = x->rank - 1; axis >= 0; axis--) {
        int64_t expected = axis >= first ? stride : 0;
        if (x->shape[axis] > 1 && tn_broadcast_stride(parameter, x->rank - 1 - axis) != expected)
            return 0;
        stride *= x->shape[axis];
    }
    return 1;
}

#endif
