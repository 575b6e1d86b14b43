/* How much the worker process has taken of what a plugin could leak. */
#ifndef CONFORM_USAGE_H
#define CONFORM_USAGE_H

#include "check/judge.h"

typedef enum resource { HEAP, ADDRESS_SPACE, DEVICE_MEMORY, DESCRIPTORS, RESOURCE_COUNT } resource;

typedef struct usage {
    int64_t amounts[RESOURCE_COUNT];
} usage;

usage measure_usage(const backend_ref *subject);

/* Such as "bytes of heap". */
const char *resource_unit(resource kind);

#endif
