/* The part of a context that plans use. */
#ifndef CORE_CALL_RUNTIME_H
#define CORE_CALL_RUNTIME_H

#include "backend/slab.h"
#include "backend/workspace.h"
#include "base/generator.h"
#include "base/pointer_set.h"
#include "observe/recorder.h"

/* The struct points into itself, so it must not be moved. */
typedef struct runtime {
    tn_context *context; /* The context that contains this struct, for a verification's calls. */
    logger log;
    config config;
    threading threads;
    registry registry;
    generator random;
    workspace_pool workspaces;
    recorder recorder;
    /* The operators that have warned of the host fallback, and the backends that have of their precision. */
    pointer_set warned;
    load_gate constants; /* One thread at a time packs or unpacks, so that each form is made once. */
    slab *form_slab;     /* That gate guards it. */
    _Atomic tn_dtype default_dtype;
} runtime;

/* Fills a zeroed runtime. After a failure there is nothing to destroy. */
tn_status runtime_init(runtime *self, const tn_context_options *options);
void runtime_destroy(runtime *self);

/* These go around a fork, so that the child inherits nothing that a lost thread had half changed. */
void runtime_lock(runtime *self);
void runtime_unlock(runtime *self);

/* For a forked child, before it unlocks. */
void runtime_recover(runtime *self);

#endif
