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
} timing;

/* Times a workload on one available backend, for about `budget` seconds. */
int workload_time_on(const backend_list *all, const workload *work, const listed_backend *backend,
                     double budget, timing *result);

/* Times a workload on each available backend, for about `budget` seconds each. */
int workload_time(const backend_list *all, const workload *work, double budget, timing results[MAX_BACKENDS]);

#endif
