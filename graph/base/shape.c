#include "shape.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void shape_append(shape *built, int64_t length) {
    if (built->rank == TN_MAX_RANK)
        fail(TN_UNSUPPORTED, "a tensor has more than %d axes", TN_MAX_RANK);
    built->axes[built->rank++] = length;
}

shape shape_from(const int64_t *axes, int64_t rank) {
    shape built = {0};
    for (int64_t axis = 0; axis < rank; axis++)
        shape_append(&built, axes[axis]);
    return built;
}

void shape_check(const shape *checked) {
    const int64_t max_elements = 1LL << 56;
    int64_t count = 1;
    for (int32_t axis = 0; axis < checked->rank; axis++) {
        int64_t length = checked->axes[axis];
        if (length < 0)
            invalid("the shape %s has a negative length", SHAPE_TEXT(checked));
        if (length > 0 && (__builtin_mul_overflow(count, length, &count) || count > max_elements))
            invalid("the shape %s is too large", SHAPE_TEXT(checked));
    }
}

int64_t count_between(const shape *counted, int32_t first, int32_t end) {
    int64_t count = 1;
    for (int32_t axis = first; axis < end; axis++)
        count *= counted->axes[axis];
    return count;
}

int64_t count_of(const shape *counted) {
    return count_between(counted, 0, counted->rank);
}

size_t dense_bytes(tn_dtype dtype, const shape *of) {
    return (size_t)(count_of(of) * tn_dtype_size(dtype));
}

int64_t length_from_end(const shape *of, int32_t back) {
    return back < of->rank ? of->axes[of->rank - 1 - back] : 1;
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

shape_text text_of_shape(const shape *described) {
    shape_text text = {"["};
    size_t end = 1;
    for (int32_t axis = 0; axis < described->rank; axis++)
        end += (size_t)snprintf(text.chars + end, sizeof text.chars - end, "%s%" PRId64, axis ? ", " : "",
                                described->axes[axis]);
    text.chars[end] = ']';
    return text;
}

layout dense_layout(const shape *of, const int64_t *order) {
    layout dense = {0};
    int64_t stride = 1;
    for (int32_t place = of->rank - 1; place >= 0; place--) {
        dense.strides[order[place]] = stride;
        if (of->axes[order[place]] > 0)
            stride *= of->axes[order[place]];
    }
    return dense;
}

layout row_major_layout(const shape *of) {
    static const int64_t rising[TN_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return dense_layout(of, rising);
}

bool same_strides(const shape *of, const layout *a, const layout *b) {
    for (int32_t axis = 0; axis < of->rank; axis++)
        if (of->axes[axis] > 1 && a->strides[axis] != b->strides[axis])
            return count_of(of) == 0;
    return true;
}

bool is_row_major(const shape *of, const layout *tested) {
    layout row_major = row_major_layout(of);
    return same_strides(of, tested, &row_major);
}

tn_tensor tensor_at(const void *data, tn_dtype dtype, const shape *of, const layout *placed) {
    tn_tensor tensor = tn_tensor_of((void *)data, dtype, of->rank, of->axes);
    if (placed) {
        tensor.byte_offset = (uint64_t)placed->offset;
        tensor.strides = placed->strides;
    }
    return tensor;
}
