/* The two functions that ONNX Runtime looks for in a provider library, and the factory that they give. */
#include <stdio.h>

#include "provider.h"

#define UNUSED __attribute__((unused))

static const char *get_name(UNUSED const OrtEpFactory *factory) {
    return PROVIDER_NAME;
}

static const char *get_vendor(UNUSED const OrtEpFactory *factory) {
    return "Tenon";
}

static uint32_t get_vendor_id(UNUSED const OrtEpFactory *factory) {
    return 0;
}

static const char *get_version(UNUSED const OrtEpFactory *factory) {
    return TN_VERSION;
}

/* The provider offers only the CPU: its inputs and outputs are in host memory, wherever it computes. */
static OrtStatus *get_devices(OrtEpFactory *factory, const OrtHardwareDevice *const *devices,
                              size_t device_count, OrtEpDevice **supported, size_t room,
                              size_t *supported_count) {
    *supported_count = 0;
    for (size_t i = 0; i < device_count && room > 0; i++)
        if (ort->HardwareDevice_Type(devices[i]) == OrtHardwareDeviceType_CPU) {
            OrtStatus *status = ort->GetEpApi()->CreateEpDevice(factory, devices[i], NULL, NULL, supported);
            *supported_count = status == NULL;
            return status;
        }
    return NULL;
}

static OrtStatus *create_provider(UNUSED OrtEpFactory *factory,
                                  UNUSED const OrtHardwareDevice *const *devices,
                                  UNUSED const OrtKeyValuePairs *const *metadata, UNUSED size_t device_count,
                                  const OrtSessionOptions *options, UNUSED const OrtLogger *logger,
                                  OrtEp **created) {
    return provider_create(options, created);
}

static void release_provider(UNUSED OrtEpFactory *factory, OrtEp *released) {
    provider_destroy(released);
}

static OrtStatus *create_allocator(UNUSED OrtEpFactory *factory, UNUSED const OrtMemoryInfo *memory,
                                   UNUSED const OrtKeyValuePairs *options, OrtAllocator **allocator) {
    *allocator = NULL;
    return NULL;
}

static void release_allocator(UNUSED OrtEpFactory *factory, UNUSED OrtAllocator *allocator) {
}

static OrtStatus *create_data_transfer(UNUSED OrtEpFactory *factory, OrtDataTransferImpl **transfer) {
    *transfer = NULL;
    return NULL;
}

static bool is_stream_aware(UNUSED const OrtEpFactory *factory) {
    return false;
}

static OrtEpFactory the_factory = {
    .ort_version_supported = API_VERSION,
    .GetName = get_name,
    .GetVendor = get_vendor,
    .GetVendorId = get_vendor_id,
    .GetVersion = get_version,
    .GetSupportedDevices = get_devices,
    .CreateEp = create_provider,
    .ReleaseEp = release_provider,
    .CreateAllocator = create_allocator,
    .ReleaseAllocator = release_allocator,
    .CreateDataTransfer = create_data_transfer,
    .IsStreamAware = is_stream_aware,
};

TN_EXPORT OrtStatus *CreateEpFactories(const char *registered_name, const OrtApiBase *base,
                                       const OrtLogger *logger, OrtEpFactory **factories, size_t room,
                                       size_t *count);
TN_EXPORT OrtStatus *ReleaseEpFactory(OrtEpFactory *factory);

OrtStatus *CreateEpFactories(UNUSED const char *registered_name, const OrtApiBase *base,
                             UNUSED const OrtLogger *logger, OrtEpFactory **factories, size_t room,
                             size_t *count) {
    const OrtApi *api = base->GetApi(API_VERSION);
    if (!api) {
        char message[200];
        snprintf(message, sizeof message, PROVIDER_NAME " needs ONNX Runtime 1.%d or later, and this is %s",
                 API_VERSION, base->GetVersionString());
        return base->GetApi(1)->CreateStatus(ORT_FAIL, message);
    }

    ort = api;
    *count = room > 0;
    if (room > 0)
        factories[0] = &the_factory;
    return NULL;
}

OrtStatus *ReleaseEpFactory(UNUSED OrtEpFactory *factory) {
    return NULL;
}
