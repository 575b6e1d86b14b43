/* A worker's contexts: one for each ISA ceiling and scheduler, made at first use. */
#ifndef CONFORMANCE_WORKERS_CONTEXTS_H
#define CONFORMANCE_WORKERS_CONTEXTS_H

#include "conformance/compare/judge.h"
#include "scheduler.h"

enum { ISA_COUNT = 3 };
extern const char *const isa_names[ISA_COUNT];

typedef struct context_set {
    const char *const *settings; /* What adds the backend to the configuration, if anything. */
    int isa_count;               /* Ceilings above TENON_ISA are left out. */
    tn_context *contexts[ISA_COUNT][SCHEDULER_COUNT];
    void *streams[2][2]; /* Of the main context: on the backend's first device, and on its last. */
} context_set;

/* These give NULL if the context cannot be made. */
tn_context *context_for(context_set *all, int isa, int scheduler_index);

/* That of the highest ceiling, on one thread. Operators are looked up in it, and devices use no other. */
tn_context *main_context(context_set *all);

/* One that is not kept in the set. */
tn_context *new_context(const context_set *all, int isa, int scheduler_index);

/* A device backend in the main context, with its streams. */
backend_ref on_device(context_set *all, const char *backend, tn_device device);

#endif
