// The device extension: memory and streams.
#include "engine/instance.h"
#include "engine/status.cuh"

namespace {

tn_status count(const tn_host *host, void *, int32_t *devices) {
    *devices = 0;
    return CUDA(host, cudaGetDeviceCount, devices);
}

tn_status allocate(const tn_host *host, void *, int32_t index, uint64_t bytes, void **data) {
    return on_device(host, index, [&] { return CUDA(host, cudaMalloc, data, bytes); });
}

// cudaFree waits for the work that is enqueued.
tn_status release(const tn_host *host, void *, int32_t index, void *data) {
    return on_device(host, index, [&] { return CUDA(host, cudaFree, data); });
}

cudaMemcpyKind copy_kind(const tn_copy_request *request) {
    switch (request->direction) {
    case TN_COPY_TO_DEVICE:
        return cudaMemcpyHostToDevice;
    case TN_COPY_TO_HOST:
        return cudaMemcpyDeviceToHost;
    default:
        return cudaMemcpyDeviceToDevice;
    }
}

tn_status copy(const tn_host *host, void *, int32_t index, const tn_copy_request *request) {
    cudaMemcpyKind kind = copy_kind(request);
    cudaStream_t stream = static_cast<cudaStream_t>(request->stream);
    char *destination = static_cast<char *>(request->to) + request->to_offset;
    const char *source = static_cast<const char *>(request->from) + request->from_offset;
    return on_device(host, index, [&]() -> tn_status {
        TRY(CUDA(host, cudaMemcpyAsync, destination, source, request->bytes, kind, stream));
        if (kind == cudaMemcpyDeviceToDevice)
            return TN_OK;
        return CUDA(host, cudaStreamSynchronize, stream);
    });
}

tn_status synchronize(const tn_host *host, void *, int32_t index, void *stream) {
    return on_device(host, index,
                     [&] { return CUDA(host, cudaStreamSynchronize, static_cast<cudaStream_t>(stream)); });
}

tn_status stream_create(const tn_host *host, void *, int32_t index, void **stream) {
    return on_device(host, index, [&] {
        cudaStream_t created = nullptr;
        TRY(CUDA(host, cudaStreamCreateWithFlags, &created, cudaStreamNonBlocking));
        *stream = created;
        return tn_status{TN_OK};
    });
}

tn_status stream_destroy(const tn_host *host, void *, int32_t index, void *stream) {
    return on_device(host, index,
                     [&] { return CUDA(host, cudaStreamDestroy, static_cast<cudaStream_t>(stream)); });
}

tn_status memory_used(const tn_host *host, void *, int32_t index, uint64_t *bytes) {
    return on_device(host, index, [&] {
        size_t available = 0, total = 0;
        TRY(CUDA(host, cudaMemGetInfo, &available, &total));
        *bytes = total - available;
        return tn_status{TN_OK};
    });
}

// The device's default pool would give its memory back at every wait, and is the application's to configure.
tn_status create_pool(const tn_host *host, int32_t index, cudaMemPool_t *pool) {
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = index;
    TRY(CUDA(host, cudaMemPoolCreate, pool, &properties));

    uint64_t kept_bytes = uint64_t{1} << 30;
    return CUDA(host, cudaMemPoolSetAttribute, *pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes);
}

tn_status find_pool(const tn_host *host, void *instance, int32_t index, cudaMemPool_t *pool) {
    device_state &device = state_of(instance, index);
    std::lock_guard<std::mutex> held(device.lock);
    if (!device.workspaces)
        TRY(create_pool(host, index, &device.workspaces));
    *pool = device.workspaces;
    return TN_OK;
}

// While a stream is captured, this allocation and its free become nodes of the graph, which then owns the
// memory.
tn_status allocate_on_stream(const tn_host *host, void *instance, int32_t index, void *stream, uint64_t bytes,
                             void **data) {
    return on_device(host, index, [&] {
        cudaMemPool_t pool = nullptr;
        TRY(find_pool(host, instance, index, &pool));
        return CUDA(host, cudaMallocFromPoolAsync, data, bytes, pool, static_cast<cudaStream_t>(stream));
    });
}

tn_status free_on_stream(const tn_host *host, void *, int32_t index, void *stream, void *data) {
    return on_device(host, index,
                     [&] { return CUDA(host, cudaFreeAsync, data, static_cast<cudaStream_t>(stream)); });
}

} // namespace

tn_device_extension device_extension(bool has_pools) {
    return {.size = sizeof(tn_device_extension),
            .flags = 0,
            .count = count,
            .allocate = allocate,
            .free = release,
            .copy = copy,
            .synchronize = synchronize,
            .stream_create = stream_create,
            .stream_destroy = stream_destroy,
            .memory_used = memory_used,
            .allocate_on_stream = has_pools ? allocate_on_stream : nullptr,
            .free_on_stream = has_pools ? free_on_stream : nullptr,
            .begin_capture = nullptr,
            .end_capture = nullptr,
            .replay = nullptr,
            .free_capture = nullptr};
}
