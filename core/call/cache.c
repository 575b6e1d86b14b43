#include "cache.h"

#include <stdlib.h>
#include <string.h>

#include "plan.h"

static cache_entry *set_of(plan_cache *cache, const cache_key *key) {
    return cache->sets[key->hash >> (64 - CACHE_SET_BITS)];
}

static bool has_key(const cache_entry *entry, const cache_key *key) {
    return entry->hash == key->hash && entry->length == key->length &&
           memcmp(entry->words, key->words, key->length * sizeof *key->words) == 0;
}

tn_plan *cache_find(plan_cache *cache, const cache_key *key) {
    tn_plan *found = NULL;
    cache_entry *set = set_of(cache, key);

    pthread_mutex_lock(&cache->lock);
    for (cache_entry *entry = set; entry < set + CACHE_WAYS; entry++)
        if (has_key(entry, key)) {
            found = entry->plan;
            entry->last_use = ++cache->clock;
            atomic_fetch_add(&found->references, 1);
            break;
        }
    pthread_mutex_unlock(&cache->lock);
    return found;
}

static void discard(cache_entry *entry) {
    if (entry->plan)
        plan_release(entry->plan);
    free(entry->words);
}

tn_status cache_insert(plan_cache *cache, const cache_key *key, tn_plan *plan) {
    uint64_t *words = malloc(key->length * sizeof *words);
    if (!words)
        return out_of_memory();
    memcpy(words, key->words, key->length * sizeof *words);
    atomic_fetch_add(&plan->references, 1);

    cache_entry *set = set_of(cache, key);
    cache_entry *oldest = set;
    pthread_mutex_lock(&cache->lock);
    for (int way = 1; way < CACHE_WAYS; way++)
        if (set[way].last_use < oldest->last_use)
            oldest = &set[way];
    cache_entry evicted = *oldest;
    *oldest = (cache_entry){
        .hash = key->hash, .last_use = ++cache->clock, .plan = plan, .words = words, .length = key->length};
    pthread_mutex_unlock(&cache->lock);

    /* Releasing a plan calls its plugin, so the lock must be free. */
    discard(&evicted);
    return TN_OK;
}

void cache_forget(plan_cache *cache, const constant *source) {
    for (size_t set = 0; set < COUNT_OF(cache->sets); set++) {
        cache_entry dropped[CACHE_WAYS] = {0};
        pthread_mutex_lock(&cache->lock);
        for (int way = 0; way < CACHE_WAYS; way++) {
            cache_entry *entry = &cache->sets[set][way];
            if (!entry->plan || !plan_constants_hold(entry->plan->constants, source))
                continue;
            dropped[way] = *entry;
            *entry = (cache_entry){0};
        }
        pthread_mutex_unlock(&cache->lock);

        for (int way = 0; way < CACHE_WAYS; way++)
            discard(&dropped[way]);
    }
}

void cache_clear(plan_cache *cache) {
    for (size_t set = 0; set < COUNT_OF(cache->sets); set++)
        for (int way = 0; way < CACHE_WAYS; way++)
            discard(&cache->sets[set][way]);
}
