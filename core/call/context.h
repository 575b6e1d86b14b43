/* A context and its lifetime. */
#ifndef CORE_CONTEXT_H
#define CORE_CONTEXT_H

#include <pthread.h>

#include "backend/backend.h"
#include "base/threads.h"
#include "cache.h"

struct tn_context {
    logger log;
    config config;
    threading threads;
    backend backends[MAX_BACKENDS]; /* One per section of the config, in its order. */
    _Atomic tn_dtype default_dtype;
    atomic_long references;

    pthread_mutex_t lock; /* Guards the rest, and is never held across a call to outside code. */
    uint64_t seed, offset;
    bool seeded_by_user;
    struct workspace *free_workspaces;
    plan_cache cache;

    struct tn_context *next_alive;
};

/* tn_context_destroy drops a reference. */
static inline void context_retain(tn_context *context) {
    atomic_fetch_add(&context->references, 1);
}

/* Gives the generator's state, and advances its offset by `blocks`. */
void generator_take(tn_context *context, uint64_t blocks, uint64_t *seed, uint64_t *offset);

#endif
