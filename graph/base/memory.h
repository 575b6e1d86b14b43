/* Arena allocation. The memory is zeroed, and running out is a failure: see fail.h. */
#ifndef GRAPH_BASE_MEMORY_H
#define GRAPH_BASE_MEMORY_H

#include "core/base/arena.h"
#include "fail.h"

__attribute__((returns_nonnull)) void *allocate_in(arena *memory, size_t bytes);
__attribute__((returns_nonnull)) void *copy_into(arena *memory, const void *source, size_t bytes);

#define NEW(memory, type, count) ((type *)allocate_in(memory, (size_t)(count) * sizeof(type)))

/* Control characters become '?', so that a name from a model stays one field of a report. */
__attribute__((returns_nonnull)) TN_PRINTF(2) const char *format_into(arena *memory, const char *format, ...);

#endif
