#include "shape.h"

#include <inttypes.h>
#include <stdio.h>

void shape_append(shape *dims, dim length) {
    if (dims->rank == TN_MAX_RANK)
        fail(TN_UNSUPPORTED, "a tensor has more than %d axes", TN_MAX_RANK);
    dims->axes[dims->rank++] = length;
}

shape shape_from(const dim *axes, int64_t rank) {
    shape dims = {0};
    for (int64_t axis = 0; axis < rank; axis++)
        shape_append(&dims, axes[axis]);
    return dims;
}

shape fixed_shape(const int64_t *lengths, int64_t rank) {
    shape dims = {0};
    for (int64_t axis = 0; axis < rank; axis++)
        shape_append(&dims, fixed(lengths[axis]));
    return dims;
}

void shape_check(const shape *dims) {
    dim count = fixed(1);
    for (int32_t axis = 0; axis < dims->rank; axis++) {
        dim length = dims->axes[axis];
        if (dim_less(length, fixed(0)))
            invalid("the shape %s has a negative length", SHAPE_TEXT(dims));
        if (dim_is(length, 0))
            continue;
        if (dim_less(dim_div(fixed(MAX_NUMEL), count), length))
            invalid("the shape %s is too large", SHAPE_TEXT(dims));
        count = dim_mul(count, length);
    }
}

dim numel_between(const shape *dims, int32_t first, int32_t end) {
    dim count = fixed(1);
    for (int32_t axis = first; axis < end; axis++)
        count = dim_mul(count, dims->axes[axis]);
    return count;
}

dim numel(const shape *dims) {
    return numel_between(dims, 0, dims->rank);
}

dim dense_bytes(tn_dtype dtype, const shape *dims) {
    return dim_mul(numel(dims), fixed(tn_dtype_size(dtype)));
}

bool is_empty(const shape *dims) {
    return dim_is(numel(dims), 0);
}

bool has_one_element(const shape *dims) {
    return dim_is(numel(dims), 1);
}

bool is_fixed_shape(const shape *dims) {
    for (int32_t axis = 0; axis < dims->rank; axis++)
        if (!is_fixed(dims->axes[axis]))
            return false;
    return true;
}

int64_t specialize_shape(const shape *dims) {
    int64_t count = 1;
    for (int32_t axis = 0; axis < dims->rank; axis++)
        count *= specialize(dims->axes[axis]);
    return count;
}

dim length_from_end(const shape *dims, int32_t back) {
    return back < dims->rank ? dims->axes[dims->rank - 1 - back] : fixed(1);
}

bool same_shape(const shape *a, const shape *b) {
    return a->rank == b->rank && dims_equal(a->axes, b->axes, a->rank);
}

bool broadcasts_to(const shape *small, const shape *large) {
    for (int32_t back = 0; back < small->rank; back++) {
        dim length = length_from_end(small, back);
        if (!dim_is(length, 1) && !dim_equal(length, length_from_end(large, back)))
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
                                dims->axes[axis].traced);
    text.chars[end] = ']';
    return text;
}

buffer_layout dense_layout(const shape *dims, const int64_t *order) {
    buffer_layout dense = {0};
    dim stride = fixed(1);
    for (int32_t position = dims->rank; position-- > 0;) {
        dim length = dims->axes[order[position]];
        dense.strides[order[position]] = stride;
        if (!dim_is(length, 0))
            stride = dim_mul(stride, length);
    }
    return dense;
}

buffer_layout row_major_layout(const shape *dims) {
    static const int64_t identity[TN_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return dense_layout(dims, identity);
}

bool same_strides(const shape *dims, const buffer_layout *a, const buffer_layout *b) {
    dim of_a[TN_MAX_RANK], of_b[TN_MAX_RANK];
    int32_t count = 0;
    for (int32_t axis = 0; axis < dims->rank; axis++) {
        if (dim_is(dims->axes[axis], 0))
            return true;
        if (dim_is(dims->axes[axis], 1))
            continue;
        of_a[count] = a->strides[axis];
        of_b[count++] = b->strides[axis];
    }
    return dims_equal(of_a, of_b, count);
}

bool is_row_major(const shape *dims, const buffer_layout *layout) {
    buffer_layout row_major = row_major_layout(dims);
    return same_strides(dims, layout, &row_major);
}

byte_range range_of(tn_dtype dtype, const shape *dims, const buffer_layout *layout) {
    if (is_empty(dims))
        return (byte_range){fixed(0), fixed(0)};
    if (is_row_major(dims, layout))
        return (byte_range){layout->offset, dense_bytes(dtype, dims)};

    dim size = fixed(tn_dtype_size(dtype));
    byte_range range = {layout->offset, size};
    for (int32_t axis = 0; axis < dims->rank; axis++) {
        dim reach = dim_mul(dim_sub(dims->axes[axis], fixed(1)), dim_mul(layout->strides[axis], size));
        if (dim_less(reach, fixed(0)))
            range = (byte_range){dim_add(range.first, reach), dim_sub(range.count, reach)};
        else
            range.count = dim_add(range.count, reach);
    }
    return range;
}

tn_tensor traced_tensor(const void *data, tn_dtype dtype, const shape *dims, const buffer_layout *layout,
                        tensor_axes *axes) {
    tn_tensor tensor = tn_tensor_of((void *)data, dtype, dims->rank, axes->shape);
    for (int32_t axis = 0; axis < dims->rank; axis++) {
        axes->shape[axis] = dims->axes[axis].traced;
        axes->strides[axis] = layout ? layout->strides[axis].traced : 0;
    }

    if (layout) {
        tensor.byte_offset = (uint64_t)layout->offset.traced;
        tensor.strides = axes->strides;
    }
    return tensor;
}
