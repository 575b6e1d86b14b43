/* Device types and their names. */
#ifndef CORE_BASE_DEVICE_TYPE_H
#define CORE_BASE_DEVICE_TYPE_H

#include <stdint.h>

/* DLPack's code for a name. A name that DLPack lacks gets a code from its hash. */
int32_t device_type_named(const char *name);

/* NULL for a type that DLPack does not have. */
const char *dlpack_device_name(int32_t type);

/* The canonical form of a caller's device type: 0 becomes the CPU, and DLPack's managed CUDA memory becomes
 * CUDA. */
int32_t device_type_meant(int32_t type);

#endif
