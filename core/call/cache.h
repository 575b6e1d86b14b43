/* A context's plans, found by everything that decided them. It is set-associative, and so bounded: a full set
 * drops the plan that was used longest ago. */
#ifndef CORE_CACHE_H
#define CORE_CACHE_H

#include <tenon/tenon.h>

enum { CACHE_SET_BITS = 6, CACHE_WAYS = 8 };

typedef struct cache_entry {
    uint64_t hash, last_use;
    tn_plan *plan;
    uint64_t *key;
    size_t key_words;
} cache_entry;

typedef struct plan_cache {
    uint64_t clock;
    cache_entry sets[1 << CACHE_SET_BITS][CACHE_WAYS];
} plan_cache;

void cache_clear(plan_cache *cache);

#endif
