#include "shape.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void shape_append(shape *dims, int64_t length) {
    if (dims->rank == TN_MAX_RANK)
        fail(TN_UNSUPPORTED, "a tensor has more than %d axes", TN_MAX_RANK);
    dims->axes[dims->rank++] = length;
}

shape shape_from(const int64_t *axes, int64_t rank) {
    shape dims = {0};
    for (int64_t axis = 0; axis < rank; axis++)
        shape_append(&dims, axes[axis]);
    return dims;
}

void shape_check(const shape *dims) {
    int64_t count = 1;
    for (int32_t axis = 0; axis < dims->rank; axis++) {
        int64_t length = dims->axes[axis];
        if (length < 0)
            invalid("the shape %s has a negative length", SHAPE_TEXT(dims));
        if (length > 0 && (__builtin_mul_overflow(count, length, &count) || count > MAX_NUMEL))
            invalid("the shape %s is too large", SHAPE_TEXT(dims));
    }
}

int64_t numel_between(const shape *dims, int32_t first, int32_t end) {
    int64_t count = 1;
    for (int32_t axis = first; axis < end; axis++)
        count *= dims->axes[axis];
    return count;
}

int64_t numel(const shape *dims) {
    return numel_between(dims, 0, dims->rank);
}

size_t dense_bytes(tn_dtype dtype, const shape *dims) {
    return (size_t)(numel(dims) * tn_dtype_size(dtype));
}

int64_t length_from_end(const shape *dims, int32_t back) {
    return back < dims->rank ? dims->axes[dims->rank - 1 - back] : 1;
}

bool same_shape(const shape *a, const shape *b) {
    return a->rank == b->rank && memcmp(a->axes, b->axes, (size_t)a->rank * sizeof *a->axes) == 0;
}

bool broadcasts_to(const shape *small, const shape *large) {
    for (int32_t back = 0; back < small->rank; back++) {
        int64_t length = length_from_end(small, back);
        if (length != 1 && length != length_from_end(large, back))
            return false;
    }
    return small->rank <= large->rank;
}

int32_t checked_axis(int64_t axis, int32_t rank) {
    if (axis < -rank || axis >= rank)
        invalid("axis %" PRId64 " is out of range for rank %d", axis, rank);
    return (int32_t)(axis < 0 ? axis + rank : axis);
}

shape_text text_of_shape(const shape *dims) {
    shape_text text = {"["};
    size_t end = 1;
    for (int32_t axis = 0; axis < dims->rank; axis++)
        end += (size_t)snprintf(text.chars + end, sizeof text.chars - end, "%s%" PRId64, axis ? ", " : "",
                                dims->axes[axis]);
    text.chars[end] = ']';
    return text;
}

buffer_layout dense_layout(const shape *dims, const int64_t *order) {
    buffer_layout dense = {0};
    int64_t stride = 1;
    for (int32_t position = dims->rank - 1; position >= 0; position--) {
        dense.strides[order[position]] = stride;
        if (dims->axes[order[position]] > 0)
            stride *= dims->axes[order[position]];
    }
    return dense;
}

buffer_layout row_major_layout(const shape *dims) {
    static const int64_t identity[TN_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return dense_layout(dims, identity);
}

bool same_strides(const shape *dims, const buffer_layout *a, const buffer_layout *b) {
    for (int32_t axis = 0; axis < dims->rank; axis++)
        if (dims->axes[axis] > 1 && a->strides[axis] != b->strides[axis])
            return numel(dims) == 0;
    return true;
}

bool is_row_major(const shape *dims, const buffer_layout *layout) {
    buffer_layout row_major = row_major_layout(dims);
    return same_strides(dims, layout, &row_major);
}

tn_tensor tensor_at(const void *data, tn_dtype dtype, const shape *dims, const buffer_layout *layout) {
    tn_tensor tensor = tn_tensor_of((void *)data, dtype, dims->rank, dims->axes);
    if (layout) {
        tensor.byte_offset = (uint64_t)layout->offset;
        tensor.strides = layout->strides;
    }
    return tensor;
}
