/* A session's plans, each prepared once and shared by every equal call. The session's lock guards every
 * function here. */
#ifndef GRAPH_BASE_PLAN_TABLE_H
#define GRAPH_BASE_PLAN_TABLE_H

#include "engine.h"
#include "signature.h"

typedef struct shared_plan {
    struct shared_plan *next;
    uint64_t hash;
    tn_plan *plan;             /* NULL for a call that no backend on its device accepts. */
    struct shared_plan *probe; /* For a plan with constants. It has a reference. */
    int32_t references;
    int32_t word_count;
    int64_t key[];
} shared_plan;

enum { PLAN_BUCKET_BITS = 13 };

/* All zeros is an empty table. */
typedef struct plan_table {
    shared_plan *buckets[1 << PLAN_BUCKET_BITS];
} plan_table;

/* The two functions below find or make an entry, and add a reference to it. */

/* The probe for an evaluated signature. `constants` is as for read_signature. */
shared_plan *share_probe(plan_table *table, const engine *tenon, const int64_t *words, int32_t count,
                         const tn_tensor *const *constants);

typedef struct constant_view {
    const tn_tensor *constant; /* On the call's device. NULL for any other input. */
    int64_t offset;
} constant_view;

/* The plan that runs a probed call on these constants. If no backend has accepted the probe, that is the host
 * fallback's plan, or else a failure with each backend's reason. */
shared_plan *share_plan(plan_table *table, const engine *tenon, shared_plan *probe,
                        const constant_view inputs[TN_MAX_INPUT_FIELDS]);

/* Accepts NULL. */
void release_plan(plan_table *table, shared_plan *entry);

#endif
