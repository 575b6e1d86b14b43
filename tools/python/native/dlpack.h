/* The structs of DLPack 1 that this module reads and writes: DLTensor, DLManagedTensor,
 * DLManagedTensorVersioned and DLPackExchangeAPI. */
#ifndef TENON_NATIVE_DLPACK_H
#define TENON_NATIVE_DLPACK_H

#include "python_api.h"

#include <tenon/tenon.h>

typedef struct dl_tensor {
    void *data;
    tn_device device;
    int32_t rank;
    tn_dtype dtype;
    const int64_t *shape, *strides;
    uint64_t byte_offset;
} dl_tensor;

typedef struct dl_managed {
    dl_tensor tensor;
    PyObject *owner;
    void (*deleter)(struct dl_managed *self);
} dl_managed;

typedef struct dl_versioned {
    uint32_t major, minor;
    PyObject *owner;
    void (*deleter)(struct dl_versioned *self);
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

typedef struct dl_exchange_api {
    uint32_t major, minor;
    void *older, *allocate, *share, *wrap;
    int (*describe)(PyObject *object, dl_tensor *described); /* May be NULL. */
    int (*current_stream)(int32_t device_type, int32_t device_index, void **stream);
} dl_exchange_api;

#endif
