/* A graph's recent variants and programs. */
#ifndef GRAPH_RUN_CACHE_H
#define GRAPH_RUN_CACHE_H

#include "program.h"

enum { CACHED_VARIANTS = 16, CACHED_PROGRAMS = 32, CACHED_FOLDED_BYTES = 16 << 20 };

/* Both arrays have the most recent first, and end at a NULL. */
typedef struct graph_cache {
    struct graph_cache *next; /* In the session's list. */
    session *owner;
    const graph_source *source;
    variant *variants[CACHED_VARIANTS]; /* Under the session's lock. */
    program *programs[CACHED_PROGRAMS]; /* Under the session's brief_lock. */
    int64_t folded_bytes;               /* Of the variants compiled since the cache was empty. */
} graph_cache;

/* The next two functions are for a key that has been seen, and do not wait for the session's lock. */

/* Adds a reference to the program. NULL if there is none. */
program *cached_program(graph_cache *cache, const run_key *key);

/* False if no program has these inputs. */
bool cached_output_shapes(graph_cache *cache, const run_key *key, tn_output_shape *shapes);

/* The session's lock must be held for the rest. */

/* Binds a variant, after compiling one if none passes its guards. Adds a reference to the program. */
program *add_program(graph_cache *cache, const run_key *key, prober *asker);

void find_output_shapes(graph_cache *cache, const run_key *key, arena *scratch, tn_output_shape *shapes);

void cache_clear(graph_cache *cache);

#endif
