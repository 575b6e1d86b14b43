/* Checking tensor descriptors. */
#ifndef CORE_TENSOR_H
#define CORE_TENSOR_H

#include <tenon/operator.h>

#include "dtype.h"

enum { TENSOR_SIZE_V1 = 56 };
enum { KNOWN_TENSOR_FLAGS = TN_TENSOR_READ_ONLY | TN_TENSOR_CONSTANT };

/* A checked copy of a caller's descriptor. The struct points into itself, so it must not be moved. */
typedef struct checked_tensor {
    tn_tensor tensor; /* Always has strides, and a device type. */
    int64_t shape[TN_MAX_RANK], strides[TN_MAX_RANK];
    int64_t count;
    int64_t low, high; /* The span: the tensor's bytes lie in [low, high), counted from the first element. */
} checked_tensor;

/* Checks a caller's descriptor and copies it. `name` is the operand's name, for messages. */
tn_status tensor_check(checked_tensor *checked, const tn_tensor *given, const char *name);

/* Checks that the dimensions are not negative, and that the bytes can be counted in 63 bits. */
tn_status shape_check(tn_dtype dtype, int32_t rank, const int64_t *shape, const char *name);

tn_status tensor_check_writable(const checked_tensor *output, const char *name);
bool tensor_is_row_major(const checked_tensor *checked);

/* Whether each byte of the span belongs to exactly one element. */
bool tensor_is_dense(const checked_tensor *checked);

/* Whether two tensors at one address would have the same elements in the same places. */
bool same_layout(const checked_tensor *a, const checked_tensor *b);

bool same_shape(const tn_tensor *tensor, int32_t rank, const int64_t *shape);
text shape_text(int32_t rank, const int64_t *shape);
#define SHAPE_OF(tensor) shape_text((tensor)->rank, (tensor)->shape).chars

/* Whether an unchecked descriptor's shape can be read. */
static inline bool is_readable(const tn_tensor *tensor) {
    return tensor && tensor->size >= TENSOR_SIZE_V1 && (uint32_t)tensor->rank <= TN_MAX_RANK &&
           (tensor->shape || tensor->rank == 0);
}

/* The shape as an attribute's value. An unreadable descriptor gives none here, and its error later. */
static inline tn_value shape_of(const tn_tensor *tensor) {
    return is_readable(tensor) ? tn_list(tensor->shape, (uint32_t)tensor->rank) : tn_none();
}

static inline bool same_device(tn_device a, tn_device b) {
    return a.type == b.type && a.index == b.index;
}

static inline uintptr_t alignment_mask(tn_dtype dtype) {
    return (uintptr_t)tn_dtype_size(tn_dtype_real(dtype)) - 1;
}

#endif
