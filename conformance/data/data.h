/* Row-major host tensors: a case's inputs, and the results that are compared. */
#ifndef CONFORMANCE_DATA_DATA_H
#define CONFORMANCE_DATA_DATA_H

#include <float.h>

#include <tenon/kernel/convert.h>

#include "case.h"
#include "conformance/base/memory.h"
#include "conformance/base/random.h"

/* Zeroed. One release() frees the descriptor and the data. */
tn_tensor *dense_make(tn_dtype dtype, int32_t rank, const int64_t *dimensions);
tn_tensor *dense_copy(const tn_tensor *source);

static inline size_t dense_bytes(const tn_tensor *tensor) {
    return (size_t)(tn_tensor_count(tensor) * tn_dtype_size(tensor->dtype));
}

/* Values are counted in parts. A real element is one part, and a complex element is two. */
static inline int64_t part_count(const tn_tensor *tensor) {
    return tn_tensor_count(tensor) << tn_dtype_is_complex(tensor->dtype);
}

static inline char *part_at(const tn_tensor *tensor, int64_t part) {
    return (char *)tensor->data + part * tn_dtype_size(tn_dtype_real(tensor->dtype));
}

static inline double get_part(const tn_tensor *tensor, int64_t part) {
    tn_dtype real = tn_dtype_real(tensor->dtype);
    if (tn_dtype_is_float(real))
        return tn_load_float(part_at(tensor, part), real);
    return (double)tn_load_integer(part_at(tensor, part), real);
}

/* The number of positions among the axes [first, end). */
static inline int64_t count_between(const tn_tensor *tensor, int32_t first, int32_t end) {
    int64_t count = 1;
    for (int32_t axis = first; axis < end; axis++)
        count *= tensor->shape[axis];
    return count;
}

/* A line is the elements along one axis, with all other indices fixed. Element i of the line is element first
 * + i * stride of the tensor. */
typedef struct tensor_line {
    const tn_tensor *tensor;
    int64_t number, first, stride, length;
} tensor_line;

static inline tensor_line line_of(const tn_tensor *tensor, int32_t axis, int64_t number) {
    int64_t stride = count_between(tensor, axis + 1, tensor->rank), length = tensor->shape[axis];
    return (tensor_line){.tensor = tensor,
                         .number = number,
                         .first = number / stride * stride * length + number % stride,
                         .stride = stride,
                         .length = length};
}

/* A copy of a real tensor as f64, broadcast to the shape of `whole`. A NULL source gives zeros. */
tn_tensor *widened_like(const tn_tensor *source, const tn_tensor *whole);

static inline double *doubles_of(const tn_tensor *wide) {
    return wide->data;
}

/* Integers saturate. */
void set_part(const tn_tensor *tensor, int64_t part, double value);

/* Makes the values of an input whose filling comes before CUSTOM. fill_case_input knows every filling. */
void fill_input(const tn_tensor *tensor, const input_spec *spec, random_source *random);

/* The distance from 1 to the next value of a float or complex dtype. */
double epsilon_of(tn_dtype dtype);

/* The smallest positive value of a float or complex dtype. */
double min_subnormal_of(tn_dtype dtype);

/* The smallest normal value of a float or complex dtype. */
static inline double subnormal_limit_of(tn_dtype dtype) {
    return min_subnormal_of(dtype) / epsilon_of(dtype);
}

/* False for an integer dtype. */
static inline bool is_subnormal(double value, tn_dtype dtype) {
    return value != 0 && fabs(value) < subnormal_limit_of(dtype) && tn_dtype_is_float(tn_dtype_real(dtype));
}

bool has_subnormals(const tn_tensor *tensor);

/* The value of the last of `bits` significant bits of a finite value, in a format with the range of the
 * working dtype. */
double last_place(double value, int32_t bits, tn_dtype dtype);

/* Whether no finite value of a real float tensor has more than `bits` significant bits. */
bool is_exact_in(const tn_tensor *tensor, int32_t bits);

/* Truncates each value of a real float tensor to `bits` significant bits. A NaN loses its payload, whose bits
 * might all be among those that a narrower format drops. */
void keep_bits(const tn_tensor *tensor, int32_t bits);

/* The dtype in which kernels compute and accumulate for a float dtype. */
static inline tn_dtype working_dtype(tn_dtype dtype) {
    return tn_dtype_real(dtype) == TN_F64 ? TN_F64 : TN_F32;
}

/* The smallest normal value and the largest finite value of the working dtype. */
static inline double min_normal_of(tn_dtype dtype) {
    return working_dtype(dtype) == TN_F64 ? DBL_MIN : FLT_MIN;
}

static inline double max_finite_of(tn_dtype dtype) {
    return working_dtype(dtype) == TN_F64 ? DBL_MAX : FLT_MAX;
}

/* The u of the bounds: the relative error of one operation in the working dtype. It is doubled for f64, where
 * the reference errs as much as the backend. */
static inline double unit_error_of(tn_dtype dtype) {
    return working_dtype(dtype) == TN_F64 ? DBL_EPSILON : FLT_EPSILON / 2;
}

#endif
