/* Measuring the resources that a plugin could leak in a worker process. */
#ifndef CONFORMANCE_WORKERS_USAGE_H
#define CONFORMANCE_WORKERS_USAGE_H

#include "conformance/compare/compare.h"

typedef enum resource { HEAP, ADDRESS_SPACE, DEVICE_MEMORY, DESCRIPTORS, RESOURCE_COUNT } resource;

typedef struct usage {
    int64_t amounts[RESOURCE_COUNT];
} usage;

usage measure_usage(const backend_ref *subject);

/* Such as "bytes of heap". */
const char *resource_unit(resource kind);

#endif
