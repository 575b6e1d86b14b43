/* An LRU cache of a partition's programs, keyed by the shapes of a run's arguments. */
#ifndef GRAPH_RUN_CACHE_H
#define GRAPH_RUN_CACHE_H

#include "program.h"

enum { CACHED_PROGRAMS = 32 };

/* The shapes of the arguments, and the data of each argument that decides a shape. */
typedef struct cache_key {
    const char *bytes;
    size_t size;
} cache_key;

typedef struct cache_entry {
    cache_key key; /* In the program's memory. */
    program *cached;
} cache_entry;

typedef struct program_cache {
    pthread_mutex_t *lock;                /* The session's brief_lock. */
    cache_entry entries[CACHED_PROGRAMS]; /* The most recent first. */
} program_cache;

/* Finds or compiles the program for some arguments. `*found` gets a reference, which the caller must release
 * even if cache_get fails. */
void cache_get(program_cache *cache, session *owner, const partition *source, const argument *arguments,
               arena *scratch, program **found);

void cache_clear(program_cache *cache);

#endif
