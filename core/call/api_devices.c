/* The API's devices and streams. */
#include "context.h"

tn_status tn_device_parse(tn_context *context, const char *name, tn_device *device) {
    TRY(not_null(context));
    TRY(not_null(name));
    TRY(not_null(device));
    return device_parse(&context->runtime.registry, name, device);
}

tn_status tn_device_count(tn_context *context, int32_t type, int32_t *count) {
    TRY(not_null(context));
    TRY(not_null(count));
    return device_count(&context->runtime.registry, type, count);
}

tn_status tn_stream_create(tn_context *context, tn_device device, void **stream) {
    TRY(not_null(context));
    TRY(not_null(stream));

    device_ref opened;
    TRY(device_open(&context->runtime.registry, device, &opened));
    return device_create_stream(&opened, stream);
}

tn_status tn_stream_destroy(tn_context *context, tn_device device, void *stream) {
    TRY(not_null(context));

    device_ref opened;
    TRY(device_open(&context->runtime.registry, device, &opened));
    if (stream)
        workspace_forget_stream(&context->runtime.workspaces, opened.id, stream);
    return device_destroy_stream(&opened, stream);
}

tn_status tn_synchronize(tn_context *context, tn_device device, void *stream) {
    TRY(not_null(context));

    device_ref opened;
    TRY(device_open(&context->runtime.registry, device, &opened));
    return device_synchronize(&opened, stream);
}

tn_status tn_device_memory_used(tn_context *context, tn_device device, uint64_t *bytes) {
    TRY(not_null(context));
    TRY(not_null(bytes));

    device_ref opened;
    TRY(device_open(&context->runtime.registry, device, &opened));
    return device_memory_used(&opened, bytes);
}

tn_status tn_device_flags(tn_context *context, tn_device device, uint32_t *flags) {
    TRY(not_null(context));
    TRY(not_null(flags));

    device_ref opened;
    TRY(device_open(&context->runtime.registry, device, &opened));
    *flags = opened.provider ? opened.provider->device.flags : 0;
    return TN_OK;
}
