/* How much the worker process has taken of what a plugin could leak. */
#ifndef CONFORMANCE_WORKERS_USAGE_H
#define CONFORMANCE_WORKERS_USAGE_H

#include "conformance/compare/judge.h"

typedef enum resource { HEAP, ADDRESS_SPACE, DEVICE_MEMORY, DESCRIPTORS, RESOURCE_COUNT } resource;

typedef struct usage {
    int64_t amounts[RESOURCE_COUNT];
} usage;

usage measure_usage(const backend_ref *subject);

/* Such as "bytes of heap". */
const char *resource_unit(resource kind);

#endif
