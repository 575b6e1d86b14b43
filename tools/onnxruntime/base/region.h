/* Memory that is freed all at once. An allocation is zeroed, and does not return if it fails. */
#ifndef PROVIDER_REGION_H
#define PROVIDER_REGION_H

#include "fail.h"

typedef struct region {
    struct region_block *blocks;
    char *spare;
    size_t spare_bytes;
} region;

__attribute__((returns_nonnull)) void *region_allocate(region *memory, size_t bytes);
__attribute__((returns_nonnull)) void *region_copy(region *memory, const void *source, size_t bytes);

#define NEW(memory, type, count) ((type *)region_allocate(memory, (size_t)(count) * sizeof(type)))

/* Control characters become '?', so that a name from a model stays one field of a report. */
TN_PRINTF(2) const char *region_format(region *memory, const char *format, ...);

void region_free(region *memory);

#endif
