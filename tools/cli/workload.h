/* Timing one call on every backend, for `tenon bench` and `tenon tune`. */
#ifndef TOOL_WORKLOAD_H
#define TOOL_WORKLOAD_H

#include "op_list.h"

typedef struct workload {
    const checked_op *op;
    test_case test;
} workload;

/* From an operator's own benchmark. */
int workload_read(workload *work, const checked_op *op, const char *call, tn_dtype dtype);

typedef struct timing {
    double seconds;      /* The median of one call, or 0 if the backend does not take it. */
    double copy_seconds; /* That of a copy on the same device that moves as many bytes in all. */
    bool is_wrong;       /* Its result is. That has been reported, and the call has not been timed. */
} timing;

typedef struct timing_rules {
    double budget; /* About so many seconds for each backend. */
    bool verifies; /* Whether a result is checked against the reference first. */
} timing_rules;

/* Times a workload on one available backend. */
int workload_time_on(const backend_list *all, const workload *work, const listed_backend *backend,
                     timing_rules rules, timing *result);

/* Times a workload on each available backend. */
int workload_time(const backend_list *all, const workload *work, timing_rules rules,
                  timing results[TN_MAX_BACKENDS]);

#endif
