#include "device.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

#include "base/hash.h"
#include "call/context.h"

static const struct {
    const char *name;
    int32_t type;
} dlpack_devices[] = {
    {"cpu", TN_DEVICE_CPU}, {"cuda", TN_DEVICE_CUDA},
    {"opencl", 4},          {"vulkan", 7},
    {"metal", 8},           {"vpi", 9},
    {"rocm", 10},           {"oneapi", 14},
    {"webgpu", 15},         {"hexagon", 16},
    {"maia", 17},
};

int32_t device_type_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(dlpack_devices); i++)
        if (strcasecmp(name, dlpack_devices[i].name) == 0)
            return dlpack_devices[i].type;
    uint64_t hash = 0;
    for (; *name; name++)
        hash = hash_add(hash, (unsigned char)*name | 0x20); /* Letters in lower case. */
    return (int32_t)(hash >> 34) | 1 << 30;
}

static const char *type_name(const tn_context *context, int32_t type) {
    for (size_t i = 0; i < COUNT_OF(dlpack_devices); i++)
        if (dlpack_devices[i].type == type)
            return dlpack_devices[i].name;
    for (uint32_t i = 0; i < context->config.backend_count; i++) {
        const backend *each = &context->backends[i];
        bool loaded = atomic_load(&each->tried) && each->status == TN_OK;
        const char *name = loaded ? each->info.device_name : each->section->keys.device;
        if (device_type_named(name) == type)
            return name;
    }
    return NULL;
}

text device_text(const tn_context *context, tn_device device) {
    text result = {""};
    const char *name = type_name(context, device.type);
    if (!name)
        text_append(&result, "type %d", device.type);
    else if (device.type == TN_DEVICE_CPU)
        text_append(&result, "%s", name);
    else
        text_append(&result, "%s:%d", name, device.index);
    return result;
}

static tn_status checked(const backend *provider, tn_status returned) {
    if (returned == TN_OK)
        return TN_OK;
    tn_status status = backend_failure(returned);
    return fail(status, "%s: %s", backend_name(provider), tn_last_error());
}

static tn_status find_provider(tn_context *context, int32_t type, backend **provider, int32_t *count) {
    *provider = NULL;
    *count = 1;
    if (type == 0 || type == TN_DEVICE_CPU)
        return TN_OK;
    text reasons = {""};
    for (uint32_t i = 0; i < context->config.backend_count; i++) {
        backend *each = &context->backends[i];
        if (!backend_serves(each, type))
            continue;
        tn_status status = backend_load(each);
        if (status == TN_OUT_OF_MEMORY)
            return status;
        if (status == TN_OK && each->device.size) {
            *provider = each;
            return checked(each, each->device.count(&each->host, each->instance, count));
        }
        text_append(&reasons, "; %s: %s", backend_name(each),
                    status == TN_OK ? "it has no device extension" : tn_last_error());
    }
    return fail(TN_UNAVAILABLE, "no backend provides device %s%s",
                device_text(context, (tn_device){.type = type}).chars, reasons.chars);
}

tn_status device_open(tn_context *context, tn_device device, device_ref *opened) {
    int32_t count;
    opened->device = (tn_device){.type = device.type ? device.type : TN_DEVICE_CPU, .index = device.index};
    TRY(find_provider(context, device.type, &opened->provider, &count));
    if (device.index < 0 || device.index >= count)
        return fail(TN_UNAVAILABLE, "device %s has no index %d: this machine has %d of them",
                    type_name(context, opened->device.type), device.index, count);
    return TN_OK;
}

/* Linux grants more than it has and kills the process later, so a size past all memory is refused here. */
static tn_status host_allocate(uint64_t bytes, void **data) {
    const uint64_t huge_page = 2 << 20;
    bool large = bytes >= 2 * huge_page;
    struct sysinfo machine;
    if (large && sysinfo(&machine) == 0 && bytes / machine.mem_unit > machine.totalram + machine.totalswap)
        return fail(TN_OUT_OF_MEMORY, "out of memory: %" PRIu64 " bytes is more than this machine has",
                    bytes);
    if (posix_memalign(data, large ? huge_page : ALIGNMENT, bytes) != 0)
        return fail(TN_OUT_OF_MEMORY, "out of memory: cannot allocate %" PRIu64 " bytes", bytes);
    if (large)
        madvise(*data, bytes, MADV_HUGEPAGE);
    return TN_OK;
}

tn_status device_allocate(const device_ref *on, uint64_t bytes, void **data) {
    backend *by = on->provider;
    *data = NULL;
    if (bytes == 0)
        return TN_OK;
    if (!by)
        return host_allocate(bytes, data);
    return checked(by, by->device.allocate(&by->host, by->instance, on->device.index, bytes, data));
}

void device_free(const device_ref *on, void *data) {
    backend *by = on->provider;
    if (!by)
        free(data);
    else if (data && checked(by, by->device.free(&by->host, by->instance, on->device.index, data)) != TN_OK)
        log_message(&by->context->log, TN_LOG_WARN, "cannot free device memory: %s", tn_last_error());
}

tn_status device_copy(const device_ref *on, const tn_copy_request *copy) {
    backend *by = on->provider;
    if (by)
        return checked(by, by->device.copy(&by->host, by->instance, on->device.index, copy));
    memmove((char *)copy->to + copy->to_offset, (const char *)copy->from + copy->from_offset, copy->bytes);
    return TN_OK;
}

tn_status device_synchronize(const device_ref *on, void *stream) {
    backend *by = on->provider;
    return by ? checked(by, by->device.synchronize(&by->host, by->instance, on->device.index, stream))
              : TN_OK;
}

tn_status tn_device_parse(tn_context *context, const char *name, tn_device *device) {
    if (!context || !name || !device)
        return null_argument(context ? "name or device" : "context");
    text type = {""};
    text_append(&type, "%s", name);
    char *index = type.chars, *end = NULL;
    strsep(&index, ":");
    long number = index ? strtol(index, &end, 10) : 0;
    if (index && (end == index || *end || number < 0 || number > INT32_MAX))
        return invalid("'%s' is no device: expected a name such as cpu, cuda or cuda:1", name);
    tn_device parsed = {.type = device_type_named(type.chars), .index = (int32_t)number};
    bool configured = false;
    for (uint32_t i = 0; i < context->config.backend_count; i++)
        configured |= backend_serves(&context->backends[i], parsed.type);
    if (!configured && !type_name(context, parsed.type))
        return invalid("unknown device '%s': no backend in the configuration has it", type.chars);
    *device = parsed;
    return TN_OK;
}

tn_status tn_device_count(tn_context *context, int32_t type, int32_t *count) {
    if (!context || !count)
        return null_argument(context ? "count" : "context");
    backend *provider;
    tn_status status = find_provider(context, type, &provider, count);
    if (status != TN_OK)
        *count = 0;
    return status;
}

/* A device without streams has only its default one, NULL. */
tn_status tn_stream_create(tn_context *context, tn_device device, void **stream) {
    if (!context || !stream)
        return null_argument(context ? "stream" : "context");
    device_ref on;
    TRY(device_open(context, device, &on));
    backend *by = on.provider;
    *stream = NULL;
    if (!by || !by->device.stream_create)
        return TN_OK;
    return checked(by, by->device.stream_create(&by->host, by->instance, device.index, stream));
}

tn_status tn_stream_destroy(tn_context *context, tn_device device, void *stream) {
    if (!context)
        return null_argument("context");
    device_ref on;
    TRY(device_open(context, device, &on));
    backend *by = on.provider;
    if (!stream || !by || !by->device.stream_destroy)
        return TN_OK;
    return checked(by, by->device.stream_destroy(&by->host, by->instance, device.index, stream));
}

tn_status tn_synchronize(tn_context *context, tn_device device, void *stream) {
    if (!context)
        return null_argument("context");
    device_ref on;
    TRY(device_open(context, device, &on));
    return device_synchronize(&on, stream);
}
