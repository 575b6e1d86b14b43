/* A context and its lifetime. */
#ifndef CORE_CALL_CONTEXT_H
#define CORE_CALL_CONTEXT_H

#include "cache.h"
#include "runtime.h"

struct tn_context {
    runtime runtime;
    plan_cache cache;
    atomic_long references;
    struct tn_context *next_alive;
};

/* tn_context_destroy drops a reference. */
static inline void context_retain(tn_context *context) {
    atomic_fetch_add(&context->references, 1);
}

#endif
