/* ONNX Runtime's C API, and the conversion between its statuses and Tenon's failures. */
#ifndef PROVIDER_API_H
#define PROVIDER_API_H

#include <onnxruntime_c_api.h>

#include "graph/base/fail.h"

#define PROVIDER_NAME "TenonExecutionProvider"

/* The API of ONNX Runtime 1.24, the first in which a plugin can share host memory with the CPU provider. */
enum { API_VERSION = 24 };

/* Set when the library is registered. */
extern const OrtApi *ort;

/* Fails with ONNX Runtime's message unless the status is NULL. */
void ort_check(OrtStatus *status);

/* Converts a status that catch_failure has returned, with its message. NULL for TN_OK. */
OrtStatus *ort_status(tn_status status);

typedef struct ort_tensor {
    tn_dtype dtype;
    tn_dtype dtype_of_4_bits; /* In place of `dtype`, for 4-bit integers. */
    int32_t rank;
    int64_t lengths[TN_MAX_RANK];
    const void *data;
} ort_tensor;

ort_tensor read_tensor(const OrtValue *tensor);

/* The result points into the argument. */
static inline tn_tensor as_tensor(const ort_tensor *given) {
    return tn_tensor_of((void *)given->data, given->dtype, given->rank, given->lengths);
}

#endif
