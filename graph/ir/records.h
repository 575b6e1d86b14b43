/* What became of each node of the source model, for the session's report. The caller serialises every
 * function here except call_stats_add. */
#ifndef GRAPH_IR_RECORDS_H
#define GRAPH_IR_RECORDS_H

#include <stdatomic.h>

#include "graph/base/engine.h"

/* The profile of a source node's calls of one operator on one backend. */
typedef struct call_stats {
    struct call_stats *next;
    const char *op, *backend;
    bool omits_the_wait; /* The call is on a device, and is timed only until it is enqueued. */
    _Atomic int64_t runs, nanoseconds;
} call_stats;

typedef struct source_record {
    struct source_record *next;
    const char *name, *type;
    const char *subject;            /* The prefix of failure messages. */
    int32_t partition;              /* From 1, or 0 if the node is left to the front end. */
    const char *unsupported_reason; /* NULL unless the node is left. */
    tn_dtype dtype;                 /* Of the first output, as the model declares it. */
    const struct source_record *fused_into;
    call_stats *stats;
    int32_t position;        /* Among the claimed nodes, in running order. */
    bool is_lookup;          /* It has gathered from a weight. */
    device_set full_devices; /* Those that have no room for the node. */
} source_record;

/* The transfers that a backend on a device would have saved, with a kernel that it lacks. */
typedef struct missing_kernel_stats {
    struct missing_kernel_stats *next;
    const char *backend, *op;
    tn_dtype dtype;
    _Atomic int64_t transfers;
} missing_kernel_stats;

typedef struct records {
    arena memory;
    source_record *first, *last;
    int32_t partitions, claimed;
    missing_kernel_stats *missing_kernels;
    void *unclaimed; /* A tree for tsearch, by name and type. */
} records;

/* A node may be offered several times. If it is left and then claimed, the claim replaces the earlier
 * record. */
source_record *record_claimed(records *table, const char *name, const char *type, int32_t partition);
void record_unclaimed(records *table, const char *name, const char *type, const char *reason);

void records_free(records *table);

/* Finds or adds the entry. `op` must outlive the records. */
call_stats *call_stats_for(records *table, source_record *record, const char *op, const char *backend);
void call_stats_add(call_stats *stats, int64_t nanoseconds);

/* Finds or adds the entry. Both names must be the core's own strings. */
missing_kernel_stats *missing_kernel_for(records *table, const char *backend, const char *op, tn_dtype dtype);

#endif
