/* The arena: one block of memory on each device, for all that a run computes on its way. */
#ifndef PROVIDER_ARENA_H
#define PROVIDER_ARENA_H

#include <pthread.h>

#include "placement.h"

/* Gives each buffer of a device's arena its offset, reusing those that no later call reads. Returns the bytes
 * in all. */
int64_t lay_out_arena(const scheduled_call *calls, int32_t device);

/* A block is used only on its own stream, so a run need not wait for an earlier one that has failed. */
typedef struct arena {
    struct arena *next;
    tn_tensor *blocks[MAX_DEVICES];
    void *streams[MAX_DEVICES];
} arena;

/* A session has as many arenas as it has had runs at one time, whatever their shapes. */
typedef struct arena_pool {
    pthread_mutex_t lock;
    arena *idle;
} arena_pool;

/* Sets `*borrowed`, which must be returned even if this fails. */
void arena_borrow(arena_pool *pool, const engine *tenon, const int64_t bytes[MAX_DEVICES], arena **borrowed);
void arena_return(arena_pool *pool, arena *borrowed);

void arenas_free(arena_pool *pool, const engine *tenon);

#endif
