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
    uint64_t hash = 0;
    for (; *name; name++)
        hash = hash_add(hash, (unsigned char)*name | 0x20); /* Letters in lower case. */
    return (int32_t)(hash >> 34) | 1 << 30;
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
