/* Initializers that are in a file of their own. ONNX Runtime maps that file, which may be rewritten at any
 * time, and cannot load one for a subgraph. So we read them ourselves. */
#ifndef PROVIDER_EXTERNAL_DATA_H
#define PROVIDER_EXTERNAL_DATA_H

#include "api.h"
#include "graph/base/memory.h"

typedef struct external_data {
    const char *path; /* NULL if the initializer is not external. */
    int64_t offset;
} external_data;

external_data find_external_data(const OrtGraph *owner, const OrtValueInfo *initializer, arena *memory);

shape declared_shape(const OrtValueInfo *initializer);

/* A byte of a file. All zeros for none. */
typedef struct file_place {
    uint64_t inode, offset;
} file_place;

/* Returns memory for free(). */
void *read_external_data(const external_data *source, size_t bytes, file_place *place);

/* The files that the process has mapped now. */
const struct mapping *read_mappings(arena *memory);

bool is_mapped(const struct mapping *mappings, file_place place);
bool is_mapped_at(const struct mapping *mappings, const void *address, file_place place);

#endif
