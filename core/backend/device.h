/* Memory and streams, on the CPU or through the backend that provides a device. */
#ifndef CORE_BACKEND_DEVICE_H
#define CORE_BACKEND_DEVICE_H

#include "registry.h"

enum { ALIGNMENT = 64 };

/* NULL if neither DLPack nor any backend has the type. */
const char *device_type_name(const registry *all, int32_t type);

/* "cpu", or "cuda:1". */
text device_text(const registry *all, tn_device device);

/* The inverse of device_text. */
tn_status device_parse(registry *all, const char *name, tn_device *device);

tn_status device_count(registry *all, int32_t type, int32_t *count);

typedef struct device_ref {
    backend *provider; /* NULL for the CPU. */
    tn_device id;
} device_ref;

/* Finds the provider, and checks that the index exists. */
tn_status device_open(registry *all, tn_device id, device_ref *device);

static inline bool device_has_handles(const device_ref *device) {
    return device->provider && device->provider->device.flags & TN_DEVICE_HANDLES;
}

tn_status device_allocate(const device_ref *device, uint64_t bytes, void **data);
void device_free(const device_ref *device, void *data);

static inline bool device_allocates_on_streams(const device_ref *device) {
    return device->provider && device->provider->device.allocate_on_stream;
}

/* Only for a device that allocates on streams. */
tn_status device_allocate_on_stream(const device_ref *device, void *stream, uint64_t bytes, void **data);
void device_free_on_stream(const device_ref *device, void *stream, void *data);

tn_status device_copy(const device_ref *device, const tn_copy_request *copy);

/* The pointer and the offset that a tn_copy_request needs for a byte, counted from a tensor's first element.
 */
void *device_locate(const device_ref *device, const tn_tensor *tensor, int64_t byte, uint64_t *offset);

/* A run of bytes in a tensor that is described as a kernel gets it, and the run's place in host memory. */
typedef struct tensor_bytes {
    const tn_tensor *tensor;
    int64_t first; /* Counted from the tensor's first element, so it may be negative. */
    uint64_t count;
    void *on_host;
} tensor_bytes;

/* `direction` is TN_COPY_TO_HOST or TN_COPY_TO_DEVICE. */
tn_status device_copy_bytes(const device_ref *device, tensor_bytes bytes, uint32_t direction, void *stream);

tn_status device_memory_used(const device_ref *device, uint64_t *bytes);
tn_status device_synchronize(const device_ref *device, void *stream);

/* On a device without streams, these give and accept the default stream, NULL. */
tn_status device_create_stream(const device_ref *device, void **stream);
tn_status device_destroy_stream(const device_ref *device, void *stream);

static inline bool device_can_replay(const device_ref *device) {
    return device->provider && device->provider->device.replay;
}

/* Only for a device that can replay. */
tn_status device_begin_capture(const device_ref *device, void *stream);
tn_status device_end_capture(const device_ref *device, void *stream, void **captured);
tn_status device_replay(const device_ref *device, void *captured, void *stream);
void device_free_capture(const device_ref *device, void *captured);

#endif
