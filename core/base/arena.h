/* A bump allocator, whose allocations are all freed together. libtenon-graph links this file too, so it uses
 * nothing else of the core. */
#ifndef CORE_ARENA_H
#define CORE_ARENA_H

#include <tenon/types.h>

/* All zeros is an empty arena. */
typedef struct arena {
    struct arena_block *blocks;
    char *spare; /* The unused end of the block that small allocations come from. */
    size_t spare_bytes;
    size_t small_bytes; /* The sum of those allocations. */
} arena;

/* Both return NULL when out of memory. The memory is zeroed. */
void *arena_allocate(arena *memory, size_t bytes);
TN_PRINTF(2) char *arena_format(arena *memory, const char *format, ...);

void arena_free(arena *memory);

#endif
