/* A context's plan cache. It is set-associative, and so bounded: a full set evicts its least recently used
 * plan. */
#ifndef CORE_CACHE_H
#define CORE_CACHE_H

#include <pthread.h>

#include "cache_key.h"
#include "constant.h"

enum { CACHE_SET_BITS = 6, CACHE_WAYS = 8 };

typedef struct cache_entry {
    uint64_t hash, last_use;
    tn_plan *plan;
    uint64_t *words;
    size_t length;
} cache_entry;

typedef struct plan_cache {
    pthread_mutex_t lock; /* Never held across a call to a plugin. */
    uint64_t clock;
    cache_entry sets[1 << CACHE_SET_BITS][CACHE_WAYS];
} plan_cache;

/* A plan with a reference for the caller, or NULL. */
tn_plan *cache_find(plan_cache *cache, const cache_key *key);

/* The cache takes a new reference to the plan. */
tn_status cache_insert(plan_cache *cache, const cache_key *key, tn_plan *plan);

/* Drops the plans that hold a constant. */
void cache_forget(plan_cache *cache, const constant *source);

void cache_clear(plan_cache *cache);

#endif
