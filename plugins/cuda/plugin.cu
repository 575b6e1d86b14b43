// The plugin's table, and its instance.
#include <new>
#include <string.h>

#include "engine/instance.h"
#include "engine/launch.cuh"

#define ENTRY(name)                                                                                          \
    extern const tn_dtype dtypes_of_##name[];                                                                \
    extern const uint32_t version_of_##name;                                                                 \
    extern const operation cuda_##name;
#include "cuda_kernels.h"
#undef ENTRY

namespace {

// nvcc lists the architectures in rising order, as 900 for 9.0.
constexpr int BUILT_FOR[] = {__CUDA_ARCH_LIST__};

// Machine code runs on later GPUs of its own generation. The last has PTX too, which runs on all later ones.
bool is_built_for(int capability) {
    for (int built : BUILT_FOR)
        if (10 * capability >= built && capability / 10 == built / 100)
            return true;
    return 10 * capability >= BUILT_FOR[sizeof BUILT_FOR / sizeof(int) - 1];
}

tn_status fail_on_capability(const tn_host *host, tn_status status, int index, int capability) {
    return tn_fail(
        host, status,
        "GPU %d has compute capability %d.%d, and the backend is built for %s; build it with CUDA_ARCHS=%d",
        index, capability / 10, capability % 10, PLUGIN_ARCHITECTURES, capability);
}

// This creates no CUDA context. One GPU that can run the kernels is enough.
tn_status read_capabilities(const tn_host *host, instance *created) {
    bool has_usable = false;
    bool all_have_pools = true;
    for (int index = 0; index < created->device_count; index++) {
        int major = 0, minor = 0, has_pools = 0;
        TRY(CUDA(host, cudaDeviceGetAttribute, &has_pools, cudaDevAttrMemoryPoolsSupported, index));
        all_have_pools &= has_pools != 0;
        TRY(CUDA(host, cudaDeviceGetAttribute, &major, cudaDevAttrComputeCapabilityMajor, index));
        TRY(CUDA(host, cudaDeviceGetAttribute, &minor, cudaDevAttrComputeCapabilityMinor, index));
        created->devices[index].capability = 10 * major + minor;
        has_usable |= is_built_for(10 * major + minor);
    }
    created->extension = device_extension(all_have_pools);
    return has_usable ? TN_OK : fail_on_capability(host, TN_UNAVAILABLE, 0, created->devices[0].capability);
}

const void *extension(const tn_host *, void *created, const char *name) {
    return strcmp(name, TN_DEVICE_EXTENSION) == 0 ? &static_cast<instance *>(created)->extension : nullptr;
}

tn_status create(const tn_host *host, void **result) {
    int devices = 0;
    cudaError_t error = cudaGetDeviceCount(&devices);
    if (error == cudaErrorInsufficientDriver)
        return tn_fail(host, TN_UNAVAILABLE, "no NVIDIA driver is installed, or it is too old for CUDA %d.%d",
                       CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
    if (error == cudaSuccess && devices == 0)
        error = cudaErrorNoDevice;
    if (error != cudaSuccess)
        return tn_fail(host, TN_UNAVAILABLE, "no usable CUDA device: %s", cudaGetErrorString(error));

    std::unique_ptr<instance> created(new (std::nothrow) instance{devices, {}, {}});
    if (created)
        created->devices.reset(new (std::nothrow) device_state[devices]());
    if (!created || !created->devices)
        return tn_fail(host, TN_OUT_OF_MEMORY, "out of memory");

    TRY(read_capabilities(host, created.get()));
    *result = created.release();
    return TN_OK;
}

// There is nobody to tell of a failure here. CUDA keeps a pool until its memory is no longer in use.
void destroy(const tn_host *, void *destroyed) {
    std::unique_ptr<instance> ended(static_cast<instance *>(destroyed));
    for (int index = 0; index < ended->device_count; index++)
        if (ended->devices[index].workspaces)
            cudaMemPoolDestroy(ended->devices[index].workspaces);
}

const char *architectures(const tn_host *, void *) {
    return PLUGIN_ARCHITECTURES;
}

tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    const operation *op = static_cast<const operation *>(call->kernel_data);
    int capability = state_of(call->instance, call->device.index).capability;
    if (!is_built_for(capability))
        return fail_on_capability(call->host, TN_UNSUPPORTED, call->device.index, capability);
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
                                     .flags = TN_KERNEL_CHECKS_INDICES,                                      \
                                     .run = run,                                                             \
                                     .prepare = prepare,                                                     \
                                     .release = nullptr,                                                     \
                                     .data = &cuda_##name,                                                   \
                                     .alignment = 0,                                                         \
                                     .reserved = 0};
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
                          .flags = TN_PLUGIN_SHARES_PLANS};

} // namespace

const tn_plugin *tn_plugin_entry(uint32_t oldest_abi, uint32_t newest_abi) {
    return tn_plugin_offer(&plugin, oldest_abi, newest_abi);
}
