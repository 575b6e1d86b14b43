/* The reference backend. Each kernel reads like its operator's definition, and finds every element from its
 * coordinates. It shares no iteration code with the backends that are compared with it. */
#ifndef CPU_REF_REF_H
#define CPU_REF_REF_H

#include <stdbool.h>

#include <tenon/kernel/convert.h>
#include <tenon/plugin.h>

/* The build lists every kernel that is defined with one of these at the start of a line. */
#define REF_KERNEL_OF_VERSION(name, number, ...)                                                             \
    const tn_kernel ref_##name = {.size = sizeof(tn_kernel), .op = #name, .version = (number), __VA_ARGS__}
#define REF_KERNEL(name, ...) REF_KERNEL_OF_VERSION(name, 1, __VA_ARGS__)

#define EVERY_DTYPE TN_DTYPES(TN_BOOL, TN_INTEGERS, TN_INTEGERS_16, TN_FLOATS, TN_COMPLEXES)

/* Splits the last coordinate off a row-major position. Some processors divide 32 bits several times faster
 * than 64, and conformance spends much of its time here. */
static inline int64_t take_coordinate(int64_t *position, int64_t length) {
    int64_t whole = *position;
    if (length == 1)
        return 0;
    if (whole < length)
        *position = 0;
    else if (whole <= UINT32_MAX)
        *position = (uint32_t)whole / (uint32_t)length;
    else
        *position = whole / length;
    return whole - *position * length;
}

/* The offset in bytes of a row-major position among the axes [first, end). */
static inline int64_t offset_within(const tn_tensor *tensor, int32_t first, int32_t end, int64_t position) {
    int64_t offset = 0;
    for (int32_t axis = end - 1; axis > first; axis--)
        offset += take_coordinate(&position, tensor->shape[axis]) * tensor->strides[axis];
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

/* The element of an input that broadcasts to a position of the output. */
static inline const char *broadcast_element(const tn_tensor *input, const tn_tensor *output,
                                            int64_t position) {
    int64_t offset = 0;
    for (int32_t axis = input->rank - 1, added = output->rank - input->rank; axis >= 0; axis--) {
        int64_t coordinate = take_coordinate(&position, output->shape[added + axis]);
        if (input->shape[axis] > 1)
            offset += coordinate * input->strides[axis];
    }
    return (const char *)input->data + offset * tn_dtype_size(input->dtype);
}

/* broadcast_element as a number, or `otherwise` for an absent input. */
static inline double broadcast_float(const tn_tensor *input, const tn_tensor *output, int64_t position,
                                     double otherwise) {
    return input ? tn_load_float(broadcast_element(input, output, position), input->dtype) : otherwise;
}

/* The offset of a row-major position among the axes in `mask`. */
static inline int64_t offset_among(const tn_tensor *x, uint64_t mask, int64_t position) {
    int64_t offset = 0;
    for (int32_t axis = x->rank - 1; axis >= 0 && position > 0; axis--)
        if (mask >> axis & 1)
            offset += offset_along(x, axis, take_coordinate(&position, x->shape[axis]));
    return offset;
}

/* Element i of a line along `axis`. The lines are numbered in row-major order. */
static inline char *line_element(const tn_tensor *tensor, int32_t axis, int64_t line, int64_t i) {
    uint64_t other_axes = ~(1ULL << axis);
    return (char *)tensor->data + offset_among(tensor, other_axes, line) + offset_along(tensor, axis, i);
}

/* One element of any real dtype. An i64 is rounded. */
static inline double load_number(const char *address, tn_dtype dtype) {
    if (tn_dtype_is_float(dtype))
        return tn_load_float(address, dtype);
    return (double)tn_load_integer(address, dtype);
}

/* The larger of two numbers, where NaN beats everything and +0 beats -0. */
static inline double maximum(double a, double b) {
    if (isnan(a) || isnan(b))
        return NAN;
    if (a == b)
        return signbit(a) ? b : a;
    return a > b ? a : b;
}

/* saturate(rint(steps) + zero_point), or the zero point for NaN. */
static inline int64_t quantized_steps(float steps, int64_t zero_point, tn_dtype dtype) {
    return isnan(steps) ? zero_point : tn_saturate((double)rintf(steps) + (double)zero_point, dtype);
}

/* A complex element has two parts of its real dtype. Any other element has one part. */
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
