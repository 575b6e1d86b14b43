/* The reference backend. Each kernel reads like its operator's definition and finds every element from its
 * coordinates, sharing no iteration code with the backends that it judges. */
#ifndef CPU_REF_REF_H
#define CPU_REF_REF_H

#include <stdbool.h>

#include <tenon/kernel/convert.h>
#include <tenon/plugin.h>

/* The build lists every kernel that is defined with this at the start of a line. */
#define REF_KERNEL(name, ...)                                                                                \
    const tn_kernel ref_##name = {.size = sizeof(tn_kernel), .op = #name, .version = 1, __VA_ARGS__}

/* The offset in bytes of a row-major position among the axes [first, end). */
static inline int64_t offset_within(const tn_tensor *tensor, int32_t first, int32_t end, int64_t position) {
    int64_t offset = 0;
    for (int32_t axis = end - 1; axis > first; axis--) {
        offset += position % tensor->shape[axis] * tensor->strides[axis];
        position /= tensor->shape[axis];
    }
    if (first < end)
        offset += position * tensor->strides[first];
    return offset * tn_dtype_size(tensor->dtype);
}

/* The number of positions among the axes [first, end). */
static inline int64_t count_within(const tn_tensor *tensor, int32_t first, int32_t end) {
    int64_t count = 1;
    for (int32_t axis = first; axis < end; axis++)
        count *= tensor->shape[axis];
    return count;
}

/* The offset in bytes of a coordinate on one axis. */
static inline int64_t offset_along(const tn_tensor *tensor, int32_t axis, int64_t coordinate) {
    return coordinate * tensor->strides[axis] * tn_dtype_size(tensor->dtype);
}

/* The element at a row-major position. */
static inline char *element(const tn_tensor *tensor, int64_t position) {
    return (char *)tensor->data + offset_within(tensor, 0, tensor->rank, position);
}

/* A complex element is two parts of its real dtype, and any other is one. */
static inline int part_count(tn_dtype dtype) {
    return tn_dtype_is_complex(dtype) ? 2 : 1;
}

static inline double load_part(const char *at, tn_dtype dtype, int part) {
    tn_dtype real = tn_dtype_real(dtype);
    return tn_load_float(at + part * tn_dtype_size(real), real);
}

static inline void store_part(char *at, tn_dtype dtype, int part, double value) {
    tn_dtype real = tn_dtype_real(dtype);
    tn_store_float(at + part * tn_dtype_size(real), real, value);
}

#endif
