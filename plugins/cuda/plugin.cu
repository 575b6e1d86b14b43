// The plugin's table, and the device extension.
#include <string.h>

#include "engine/launch.cuh"
#include "engine/libraries.h"

#define ENTRY(name)                                                                                          \
    extern const tn_dtype dtypes_of_##name[];                                                                \
    extern const uint32_t version_of_##name;                                                                 \
    extern const operation cuda_##name;
#include "cuda_kernels.h"
#undef ENTRY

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

const void *extension(const tn_host *, void *, const char *name) {
    static const tn_device_extension device = {.size = sizeof device,
                                               .flags = 0,
                                               .count = count,
                                               .allocate = allocate,
                                               .free = release,
                                               .copy = copy,
                                               .synchronize = synchronize,
                                               .stream_create = stream_create,
                                               .stream_destroy = stream_destroy,
                                               .memory_used = memory_used,
                                               .allocate_on_stream = nullptr,
                                               .free_on_stream = nullptr};
    return strcmp(name, TN_DEVICE_EXTENSION) == 0 ? &device : nullptr;
}

tn_status create(const tn_host *host, void **instance) {
    int devices = 0;
    cudaError_t error = cudaGetDeviceCount(&devices);
    if (error == cudaErrorInsufficientDriver)
        return tn_fail(host, TN_UNAVAILABLE, "no NVIDIA driver is installed, or it is too old for CUDA %d.%d",
                       CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
    if (error == cudaSuccess && devices == 0)
        error = cudaErrorNoDevice;
    if (error != cudaSuccess)
        return tn_fail(host, TN_UNAVAILABLE, "no usable CUDA device: %s", cudaGetErrorString(error));
    *instance = libraries_create();
    if (!*instance)
        return tn_fail(host, TN_OUT_OF_MEMORY, "out of memory");
    return TN_OK;
}

void destroy(const tn_host *, void *instance) {
    libraries_destroy(static_cast<libraries *>(instance));
}

const char *architectures(const tn_host *, void *) {
    return PLUGIN_ARCHITECTURES;
}

tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    const operation *op = static_cast<const operation *>(call->kernel_data);
    if (!op->prepare)
        return TN_OK;
    return on_device(call->host, call->device.index, [&] { return op->prepare(call, prepared); });
}

tn_status run(const tn_call *call) {
    const operation *op = static_cast<const operation *>(call->kernel_data);
    return on_device(call->host, call->device.index, [&] { return op->run(call); });
}

#define ENTRY(name)                                                                                          \
    const tn_kernel name##_kernel = {.size = sizeof(tn_kernel),                                              \
                                     .version = version_of_##name,                                           \
                                     .op = #name,                                                            \
                                     .dtypes = dtypes_of_##name,                                             \
                                     .flags = 0,                                                             \
                                     .run = run,                                                             \
                                     .prepare = prepare,                                                     \
                                     .release = nullptr,                                                     \
                                     .data = &cuda_##name};
#include "cuda_kernels.h"
#undef ENTRY

const tn_kernel *const kernels[] = {
#define ENTRY(name) &name##_kernel,
#include "cuda_kernels.h"
#undef ENTRY
    nullptr,
};

const tn_plugin plugin = {.size = sizeof plugin,
                          .abi_version = TN_ABI_VERSION,
                          .version = PLUGIN_VERSION,
                          .device = "cuda",
                          .kernels = kernels,
                          .create = create,
                          .destroy = destroy,
                          .isa = architectures,
                          .extension = extension,
                          .vendor = nullptr,
                          .operators = nullptr,
                          .flags = 0};

} // namespace

const tn_plugin *tn_plugin_entry(uint32_t oldest_abi, uint32_t newest_abi) {
    return tn_plugin_offer(&plugin, oldest_abi, newest_abi);
}
