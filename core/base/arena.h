/* Small allocations that are all freed together. */
#ifndef CORE_ARENA_H
#define CORE_ARENA_H

#include <tenon/types.h>

typedef struct arena {
    struct arena_block *blocks;
} arena;

/* Both return NULL when out of memory. The memory is zeroed. */
void *arena_allocate(arena *memory, size_t bytes);
TN_PRINTF(2) char *arena_format(arena *memory, const char *format, ...);

void arena_free(arena *memory);

#endif
