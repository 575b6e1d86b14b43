/* A worker's contexts: a set for each setting of `precision`, with a context for each ISA ceiling and
 * scheduler. Each is made at first use. */
#ifndef CONFORMANCE_WORKERS_CONTEXTS_H
#define CONFORMANCE_WORKERS_CONTEXTS_H

#include "conformance/compare/compare.h"
#include "scheduler.h"

enum { ISA_COUNT = 3 };
extern const char *const isa_names[ISA_COUNT];

/* How many of those ceilings TENON_ISA allows. */
int isa_ceiling_count(void);

enum { AT_FULL, AT_REDUCED, PRECISION_COUNT };

typedef struct context_set {
    const char *precision;
    const char *const
        *settings; /* Configuration settings, such as those that add a plugin file as a backend. */
    int isa_count; /* Ceilings above TENON_ISA are left out. */
    tn_context *contexts[ISA_COUNT][SCHEDULER_COUNT];
    void *streams[2][2]; /* Two of the main context's streams on the backend's first device, and two on its
                            last. */
} context_set;

/* These give NULL if the context cannot be made. */
tn_context *context_for(context_set *all, int isa, int scheduler_index);

/* The context with the highest ceiling and one thread. Operators are looked up in it, and devices use no
 * other. */
tn_context *main_context(context_set *all);

/* A context that is not kept in the set. The caller destroys it. */
tn_context *new_context(const context_set *all, int isa, int scheduler_index);

/* A device backend in the main context, with its streams. */
backend_ref on_device(context_set *all, const char *backend, tn_device device);

#endif
