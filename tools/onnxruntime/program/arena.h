/* The arena: one block of memory for all that a run computes on its way. */
#ifndef PROVIDER_ARENA_H
#define PROVIDER_ARENA_H

#include <pthread.h>

#include "schedule.h"

/* Gives each buffer of the arena its offset, reusing those that no later call reads. Returns the bytes in
 * all. */
int64_t lay_out_arena(const scheduled_call *calls);

typedef struct arena {
    struct arena *next;
    tn_tensor *block;
} arena;

/* A session has as many arenas as it has had runs at one time, whatever their shapes. */
typedef struct arena_pool {
    pthread_mutex_t lock;
    arena *idle;
} arena_pool;

/* Sets `*borrowed`, which must be returned even if this fails. */
void arena_borrow(arena_pool *pool, const engine *tenon, int64_t bytes, arena **borrowed);
void arena_return(arena_pool *pool, arena *borrowed);

void arenas_free(arena_pool *pool);

#endif
