/* Device names, and memory on the CPU or through the backend that provides a device. */
#ifndef CORE_DEVICE_H
#define CORE_DEVICE_H

#include "backend.h"

enum { ALIGNMENT = 64 };

/* DLPack's code, or for any other name one of ours that depends only on the name. */
int32_t device_type_named(const char *name);

/* "cpu", or "cuda:1". */
text device_text(const tn_context *context, tn_device device);

typedef struct device_ref {
    backend *provider; /* NULL for the CPU. */
    tn_device device;
} device_ref;

/* Finds the provider, and checks that the index exists. */
tn_status device_open(tn_context *context, tn_device device, device_ref *opened);

tn_status device_allocate(const device_ref *on, uint64_t bytes, void **data);
void device_free(const device_ref *on, void *data);
tn_status device_copy(const device_ref *on, const tn_copy_request *copy);
tn_status device_synchronize(const device_ref *on, void *stream);

#endif
