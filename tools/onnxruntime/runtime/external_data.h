/* External data: initializers that are in a separate file. ONNX Runtime maps that file, which may be
 * rewritten at any time, and cannot load external data for a subgraph. So the provider reads the file
 * itself. */
#ifndef PROVIDER_EXTERNAL_DATA_H
#define PROVIDER_EXTERNAL_DATA_H

#include "api.h"
#include "graph/base/shape.h"

typedef struct external_data {
    const char *path; /* NULL if the initializer is not external. */
    int64_t offset;
} external_data;

external_data find_external_data(const OrtGraph *owner, const OrtValueInfo *initializer, arena *memory);

shape declared_shape(const OrtValueInfo *initializer);

/* The position of a byte in a file. All zeros for none. */
typedef struct file_position {
    uint64_t inode, offset;
} file_position;

/* Returns memory for free(), and sets `position` to where the data starts. */
void *read_external_data(const external_data *source, size_t bytes, file_position *position);

/* The process's current file mappings, from /proc/self/maps. NULL if that cannot be read. */
const struct mapping *read_mappings(arena *memory);

bool is_mapped(const struct mapping *mappings, file_position position);
bool is_mapped_at(const struct mapping *mappings, const void *address, file_position position);

#endif
