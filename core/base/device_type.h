/* Device types and their names. */
#ifndef CORE_BASE_DEVICE_TYPE_H
#define CORE_BASE_DEVICE_TYPE_H

#include <stdint.h>

/* DLPack's code, or for any other name one of ours that depends only on the name. */
int32_t device_type_named(const char *name);

/* NULL for a type that DLPack does not have. */
const char *dlpack_device_name(int32_t type);

/* The type that Tenon works with for one that a caller gives. 0 is the CPU, and DLPack's managed CUDA memory
 * is CUDA's. */
int32_t device_type_meant(int32_t type);

#endif
