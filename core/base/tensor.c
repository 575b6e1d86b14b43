#include "tensor.h"

#include <inttypes.h>
#include <string.h>

#include <tenon/kernel/loop.h>

#include "device_type.h"

text shape_text(int32_t rank, const int64_t *shape) {
    text result = {"["};
    for (int32_t axis = 0; axis < rank; axis++)
        text_append(&result, "%s%" PRId64, axis ? ", " : "", shape[axis]);
    text_append(&result, "]");
    return result;
}

bool same_shape(const tn_tensor *tensor, int32_t rank, const int64_t *shape) {
    return tensor->rank == rank && memcmp(tensor->shape, shape, (size_t)rank * sizeof *shape) == 0;
}

tn_status shape_check(tn_dtype dtype, int32_t rank, const int64_t *shape, const char *name) {
    if (!tn_dtype_name(dtype))
        return invalid("%s has an unknown dtype (DLPack code %u, %u bits, %u lanes); the dtypes are %s", name,
                       dtype & 255, dtype >> 8 & 255, dtype >> 16, dtypes_text(every_dtype).chars);
    if (rank < 0 || rank > TN_MAX_RANK)
        return invalid("%s has rank %d; the rank must be from 0 to %d", name, rank, TN_MAX_RANK);
    if (rank > 0 && !shape)
        return invalid("%s has rank %d, but its shape is NULL", name, rank);

    int64_t bytes = tn_dtype_size(dtype);
    for (int32_t axis = 0; axis < rank; axis++) {
        if (shape[axis] < 0)
            return invalid("%s has a negative dimension: %s", name, shape_text(rank, shape).chars);
        if (shape[axis] > 0 && __builtin_mul_overflow(bytes, shape[axis], &bytes))
            return invalid("%s is too large: the size of %s %s overflows 63 bits", name, tn_dtype_name(dtype),
                           shape_text(rank, shape).chars);
    }
    return TN_OK;
}

static tn_status measure_span(checked_tensor *checked, const char *name) {
    int64_t size = tn_dtype_size(checked->tensor.dtype);
    int64_t span = size;
    checked->low = checked->high = 0;
    if (checked->count == 0)
        return TN_OK;

    checked->high = size;
    for (int32_t axis = 0; axis < checked->tensor.rank; axis++) {
        int64_t reach;
        bool overflows =
            __builtin_mul_overflow(checked->strides[axis], (checked->shape[axis] - 1) * size, &reach);
        if (overflows || reach == INT64_MIN || __builtin_add_overflow(span, tn_magnitude(reach), &span))
            return invalid("%s is too large: shape %s with strides %s overflows 63 bits", name,
                           SHAPE_OF(&checked->tensor),
                           shape_text(checked->tensor.rank, checked->strides).chars);
        if (reach < 0)
            checked->low += reach;
        else
            checked->high += reach;
    }
    return TN_OK;
}

tn_status tensor_check(checked_tensor *checked, const tn_tensor *given, const char *name) {
    tn_tensor *tensor = &checked->tensor;
    TRY(read_struct(tensor, sizeof *tensor, given, TENSOR_SIZE_V1, "tn_tensor"));
    TRY(shape_check(tensor->dtype, tensor->rank, tensor->shape, name));

    if (tensor->flags & ~(uint32_t)KNOWN_TENSOR_FLAGS)
        return fail(TN_UNSUPPORTED, "%s has flags 0x%x, which Tenon %s does not know", name, tensor->flags,
                    TN_VERSION);

    tensor->device.type = device_type_meant(tensor->device.type);
    if (tensor->device.index < 0 || (tensor->device.type == TN_DEVICE_CPU && tensor->device.index != 0))
        return invalid("%s has device index %d, which does not exist", name, tensor->device.index);

    /* The stride of an axis of length 1, or of an empty tensor, may hold any number. Such strides become
     * row-major. */
    checked->count = tn_tensor_count(tensor);
    int64_t row_major = 1;
    for (int32_t axis = tensor->rank - 1; axis >= 0; axis--) {
        checked->shape[axis] = tensor->shape[axis];
        bool matters = tensor->strides && checked->count && checked->shape[axis] > 1;
        checked->strides[axis] = matters ? tensor->strides[axis] : row_major;
        if (checked->shape[axis] > 0)
            row_major *= checked->shape[axis];
    }

    tensor->size = sizeof *tensor;
    tensor->shape = checked->shape;
    tensor->strides = checked->strides;
    return measure_span(checked, name);
}

/* Conservative: in rising order, each stride must exceed the span of the smaller strides. */
static bool tensor_may_overlap_itself(const checked_tensor *checked) {
    if (checked->count == 0)
        return false;

    tn_loop loop = {0};
    tn_loop_add_all(&loop, &checked->tensor, NULL, NULL, NULL);
    tn_loop_sort(&loop, 0);

    int64_t span = 0;
    for (int32_t axis = 0; axis < loop.rank; axis++) {
        int64_t stride = tn_magnitude(loop.axes[axis].stride[0]);
        if (stride <= span)
            return true;
        span += stride * (loop.axes[axis].length - 1);
    }
    return false;
}

bool tensor_is_dense(const checked_tensor *checked) {
    int64_t bytes = checked->count * tn_dtype_size(checked->tensor.dtype);
    return bytes == checked->high - checked->low && !tensor_may_overlap_itself(checked);
}

tn_status tensor_check_writable(const checked_tensor *output, const char *name) {
    const tn_tensor *tensor = &output->tensor;
    if (tensor->flags & TN_TENSOR_CONSTANT)
        return invalid("output %s is a constant", name);
    if (tensor->flags & TN_TENSOR_READ_ONLY)
        return invalid("output %s is read-only", name);
    if (tensor_may_overlap_itself(output))
        return invalid("output %s may overlap itself: shape %s with strides %s", name, SHAPE_OF(tensor),
                       shape_text(tensor->rank, tensor->strides).chars);
    return TN_OK;
}

bool tensor_is_row_major(const checked_tensor *checked) {
    int64_t expected = 1;
    for (int32_t axis = checked->tensor.rank - 1; checked->count && axis >= 0; axis--) {
        if (checked->strides[axis] != expected)
            return false;
        expected *= checked->shape[axis];
    }
    return true;
}

bool same_layout(const checked_tensor *a, const checked_tensor *b) {
    if (a->tensor.dtype != b->tensor.dtype || !same_shape(&a->tensor, b->tensor.rank, b->shape))
        return false;
    return memcmp(a->strides, b->strides, (size_t)a->tensor.rank * sizeof *a->strides) == 0;
}
