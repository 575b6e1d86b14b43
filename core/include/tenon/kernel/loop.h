/* Strided iteration over several operands at once. Build a loop in prepare, and ask it for offsets in run.
 * The struct is no part of the ABI: it lives inside your plugin. For C, C++ and CUDA. */
#ifndef TENON_KERNEL_LOOP_H
#define TENON_KERNEL_LOOP_H

#include <tenon/types.h>

enum { TN_LOOP_AXES = 20, TN_LOOP_OPERANDS = 4 };

typedef struct tn_loop_axis {
    int64_t length;
    int64_t stride[TN_LOOP_OPERANDS]; /* In bytes. */
} tn_loop_axis;

/* Start from all zeros. Axis 0 is the innermost. By convention, operand 0 is the output. */
typedef struct tn_loop {
    int32_t rank;
    /* Set if an axis did not fit, which takes a rank past today's limit: refuse the call. */
    int32_t overflow;
    tn_loop_axis axes[TN_LOOP_AXES];
} tn_loop;

TN_INLINE int64_t tn_magnitude(int64_t value) {
    return value < 0 ? -value : value;
}

/* The stride in bytes of the axis `back` places before the last, or 0 where broadcasting stretches it. */
TN_INLINE int64_t tn_broadcast_stride(const tn_tensor *tensor, int32_t back) {
    if (!tensor || back >= tensor->rank || tensor->shape[tensor->rank - 1 - back] == 1)
        return 0;
    return tensor->strides[tensor->rank - 1 - back] * tn_dtype_size(tensor->dtype);
}

/* Adds an axis outside those already there. One of length 1 is dropped. */
TN_INLINE void tn_loop_add(tn_loop *loop, int64_t length, int64_t s0, int64_t s1, int64_t s2, int64_t s3) {
    tn_loop_axis axis = {length, {s0, s1, s2, s3}};
    if (length == 1)
        return;
    if (loop->rank == TN_LOOP_AXES)
        loop->overflow = 1;
    else
        loop->axes[loop->rank++] = axis;
}

/* Adds every axis of `output`, with up to three inputs (or NULL) broadcast to it. */
TN_INLINE void tn_loop_add_all(tn_loop *loop, const tn_tensor *output, const tn_tensor *a, const tn_tensor *b,
                               const tn_tensor *c) {
    for (int32_t back = 0; back < output->rank; back++)
        tn_loop_add(loop, output->shape[output->rank - 1 - back], tn_broadcast_stride(output, back),
                    tn_broadcast_stride(a, back), tn_broadcast_stride(b, back), tn_broadcast_stride(c, back));
}

/* Orders the axes as they lie in one operand's memory. Skip this where row-major order matters. */
TN_INLINE void tn_loop_sort(tn_loop *loop, int operand) {
    for (int32_t next = 1; next < loop->rank; next++) {
        tn_loop_axis axis = loop->axes[next];
        int64_t key = tn_magnitude(axis.stride[operand]);
        int32_t place = next;
        for (; place > 0 && tn_magnitude(loop->axes[place - 1].stride[operand]) > key; place--)
            loop->axes[place] = loop->axes[place - 1];
        loop->axes[place] = axis;
    }
}

/* Joins neighbouring axes that every operand steps through as one. Afterwards the axes from `rank` on have
 * length 1, so axes 0 and 1 can always be read. */
TN_INLINE void tn_loop_merge(tn_loop *loop) {
    const tn_loop_axis unit = {1, {0, 0, 0, 0}};
    int32_t kept = 0;
    for (int32_t next = 0; next < loop->rank; next++) {
        int joins = kept > 0;
        for (int operand = 0; joins && operand < TN_LOOP_OPERANDS; operand++)
            joins = (uint64_t)loop->axes[next].stride[operand] ==
                    (uint64_t)loop->axes[kept - 1].stride[operand] * (uint64_t)loop->axes[kept - 1].length;
        if (joins)
            loop->axes[kept - 1].length *= loop->axes[next].length;
        else
            loop->axes[kept++] = loop->axes[next];
    }
    loop->rank = kept;
    for (; kept < TN_LOOP_AXES; kept++)
        loop->axes[kept] = unit;
}

/* The number of positions on the axes from `first` outward. */
TN_INLINE int64_t tn_loop_count(const tn_loop *loop, int32_t first) {
    int64_t count = 1;
    for (int32_t axis = first; axis < loop->rank; axis++)
        count *= loop->axes[axis].length;
    return count;
}

/* Each operand's byte offset at one of those positions. */
TN_INLINE void tn_loop_offsets(const tn_loop *loop, int32_t first, int64_t position,
                               int64_t offsets[TN_LOOP_OPERANDS]) {
    for (int operand = 0; operand < TN_LOOP_OPERANDS; operand++)
        offsets[operand] = 0;
    for (int32_t axis = first; axis < loop->rank; axis++) {
        int64_t rest = axis + 1 < loop->rank ? position / loop->axes[axis].length : 0;
        int64_t index = position - rest * loop->axes[axis].length;
        for (int operand = 0; operand < TN_LOOP_OPERANDS; operand++)
            offsets[operand] += index * loop->axes[axis].stride[operand];
        position = rest;
    }
}

#endif
