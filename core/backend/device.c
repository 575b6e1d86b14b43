#include "device.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

#include "base/device_type.h"

/* Calls a slot of the provider's extension. A failure gets a message with the provider's name. */
#define ASK(provider, slot, ...)                                                                             \
    provider_status(provider, (provider)->device.slot(&(provider)->host, (provider)->instance, __VA_ARGS__))

static tn_status provider_status(const backend *provider, tn_status returned) {
    return returned == TN_OK ? TN_OK : blame(backend_name(provider), backend_failure(returned));
}

const char *device_type_name(const registry *all, int32_t type) {
    if (dlpack_device_name(type))
        return dlpack_device_name(type);
    for (uint32_t i = 0; i < all->count; i++) {
        const char *name = backend_device_name(&all->backends[i]);
        if (device_type_named(name) == type)
            return name;
    }
    return NULL;
}

text device_text(const registry *all, tn_device device) {
    text result = {""};
    const char *name = device_type_name(all, device.type);
    if (!name)
        text_append(&result, "type %d", device.type);
    else if (device.type == TN_DEVICE_CPU)
        text_append(&result, "%s", name);
    else
        text_append(&result, "%s:%d", name, device.index);
    return result;
}

static bool parse_index(const char *digits, int32_t *index) {
    char *end;
    long number = strtol(digits, &end, 10);
    *index = (int32_t)number;
    return end != digits && *end == '\0' && number >= 0 && number <= INT32_MAX;
}

tn_status device_parse(registry *all, const char *name, tn_device *device) {
    text type = {""};
    text_append(&type, "%s", name);
    char *digits = type.chars;
    strsep(&digits, ":");
    tn_device parsed = {.type = device_type_named(type.chars)};
    if (digits && !parse_index(digits, &parsed.index))
        return invalid("'%s' is no device: expected a name such as cpu, cuda or cuda:1", name);

    bool configured = false;
    for (uint32_t i = 0; i < all->count; i++)
        configured |= backend_serves(&all->backends[i], parsed.type);
    if (!configured && !device_type_name(all, parsed.type))
        return invalid("unknown device '%s': no backend in the configuration has it", type.chars);

    *device = parsed;
    return TN_OK;
}

/* The provider is the highest-priority backend that loads and has the device extension. The CPU needs
 * none. */
static tn_status find_provider(registry *all, int32_t type, backend **provider, int32_t *count) {
    *provider = NULL;
    *count = 1;
    if (type == TN_DEVICE_CPU)
        return TN_OK;

    text reasons = {""};
    for (backend *candidate = all->backends; candidate < all->backends + all->count; candidate++) {
        if (!backend_serves(candidate, type))
            continue;

        tn_status status = backend_load(candidate);
        if (status == TN_OUT_OF_MEMORY)
            return status;
        if (status == TN_OK && candidate->device.size) {
            *provider = candidate;
            return ASK(candidate, count, count);
        }

        const char *reason = status == TN_OK ? "it has no device extension" : tn_last_error();
        text_append(&reasons, "; %s: %s", backend_name(candidate), reason);
    }
    return fail(TN_UNAVAILABLE, "no backend provides device %s%s",
                device_text(all, (tn_device){.type = type}).chars, reasons.chars);
}

tn_status device_count(registry *all, int32_t type, int32_t *count) {
    backend *provider;
    tn_status status = find_provider(all, device_type_meant(type), &provider, count);
    if (status != TN_OK)
        *count = 0;
    return status;
}

tn_status device_open(registry *all, tn_device id, device_ref *device) {
    id.type = device_type_meant(id.type);
    device->id = id;

    int32_t count;
    TRY(find_provider(all, id.type, &device->provider, &count));
    if (id.index < 0 || id.index >= count)
        return fail(TN_UNAVAILABLE, "device %s has no index %d: this machine has %d of them",
                    device_type_name(all, id.type), id.index, count);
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

tn_status device_allocate(const device_ref *device, uint64_t bytes, void **data) {
    *data = NULL;
    if (bytes == 0)
        return TN_OK;
    if (!device->provider)
        return host_allocate(bytes, data);
    return ASK(device->provider, allocate, device->id.index, bytes, data);
}

static void warn_unless_freed(const device_ref *device, tn_status status) {
    if (status != TN_OK)
        backend_log(device->provider, TN_LOG_WARN, "cannot free device memory: %s", tn_last_error());
}

void device_free(const device_ref *device, void *data) {
    if (!device->provider)
        free(data);
    else if (data)
        warn_unless_freed(device, ASK(device->provider, free, device->id.index, data));
}

tn_status device_allocate_on_stream(const device_ref *device, void *stream, uint64_t bytes, void **data) {
    return ASK(device->provider, allocate_on_stream, device->id.index, stream, bytes, data);
}

void device_free_on_stream(const device_ref *device, void *stream, void *data) {
    warn_unless_freed(device, ASK(device->provider, free_on_stream, device->id.index, stream, data));
}

tn_status device_copy(const device_ref *device, const tn_copy_request *copy) {
    if (device->provider)
        return ASK(device->provider, copy, device->id.index, copy);
    memmove((char *)copy->to + copy->to_offset, (const char *)copy->from + copy->from_offset, copy->bytes);
    return TN_OK;
}

void *device_locate(const device_ref *device, const tn_tensor *tensor, int64_t byte, uint64_t *offset) {
    /* `byte` may be negative, and a request's offsets are unsigned. So an address takes the offset in. */
    uint64_t total = tensor->byte_offset + (uint64_t)byte;
    *offset = device_has_handles(device) ? total : 0;
    return (void *)((uintptr_t)tensor->data + (total - *offset));
}

tn_status device_copy_bytes(const device_ref *device, tensor_bytes bytes, uint32_t direction, void *stream) {
    uint64_t offset;
    void *on_device = device_locate(device, bytes.tensor, bytes.first, &offset);
    tn_copy_request request = {
        .size = sizeof request, .direction = direction, .bytes = bytes.count, .stream = stream};
    if (direction == TN_COPY_TO_HOST) {
        request.from = on_device;
        request.from_offset = offset;
        request.to = bytes.on_host;
    } else {
        request.from = bytes.on_host;
        request.to = on_device;
        request.to_offset = offset;
    }
    return bytes.count ? device_copy(device, &request) : TN_OK;
}

tn_status device_memory_used(const device_ref *device, uint64_t *bytes) {
    if (!device->provider || !device->provider->device.memory_used)
        return fail(TN_UNSUPPORTED, "the device does not tell how much of its memory is in use");
    return ASK(device->provider, memory_used, device->id.index, bytes);
}

tn_status device_synchronize(const device_ref *device, void *stream) {
    if (!device->provider)
        return TN_OK;
    return ASK(device->provider, synchronize, device->id.index, stream);
}

tn_status device_create_stream(const device_ref *device, void **stream) {
    *stream = NULL;
    if (!device->provider || !device->provider->device.stream_create)
        return TN_OK;
    return ASK(device->provider, stream_create, device->id.index, stream);
}

tn_status device_destroy_stream(const device_ref *device, void *stream) {
    if (!stream || !device->provider || !device->provider->device.stream_destroy)
        return TN_OK;
    return ASK(device->provider, stream_destroy, device->id.index, stream);
}

tn_status device_begin_capture(const device_ref *device, void *stream) {
    return ASK(device->provider, begin_capture, device->id.index, stream);
}

tn_status device_end_capture(const device_ref *device, void *stream, void **captured) {
    return ASK(device->provider, end_capture, device->id.index, stream, captured);
}

tn_status device_replay(const device_ref *device, void *captured, void *stream) {
    return ASK(device->provider, replay, device->id.index, captured, stream);
}

void device_free_capture(const device_ref *device, void *captured) {
    const backend *provider = device->provider;
    provider->device.free_capture(&provider->host, provider->instance, device->id.index, captured);
}
