#include "device_type.h"

#include <strings.h>

#include "error.h"
#include "hash.h"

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

    /* The top 30 bits of the hash, and a bit that no code of DLPack's has. */
    enum { HASH_BITS = 30, LOWER_CASE_BIT = 0x20 };
    uint64_t hash = 0;
    for (; *name; name++)
        hash = hash_add(hash, (unsigned char)*name | LOWER_CASE_BIT);
    return (int32_t)(hash >> (64 - HASH_BITS)) | 1 << HASH_BITS;
}

const char *dlpack_device_name(int32_t type) {
    for (size_t i = 0; i < COUNT_OF(dlpack_devices); i++)
        if (dlpack_devices[i].type == type)
            return dlpack_devices[i].name;
    return NULL;
}

int32_t device_type_meant(int32_t type) {
    enum { CUDA_MANAGED = 13 };
    if (type == CUDA_MANAGED)
        return TN_DEVICE_CUDA;
    return type == 0 ? TN_DEVICE_CPU : type;
}
