/* Timing one call on every backend, for `tenon bench` and `tenon tune`. */
#ifndef TOOL_WORKLOAD_H
#define TOOL_WORKLOAD_H

#include "op_list.h"

typedef struct workload {
    const checked_op *op;
    test_case test;
} workload;

/* Reads a workload from the text of an operator's benchmark or tuning call. */
int workload_read(workload *work, const checked_op *op, const char *call, tn_dtype dtype);

typedef struct timing {
    double seconds;      /* The median time of one call, or 0 if the backend does not take the call. */
    double copy_seconds; /* The median time of a copy on the same device that moves as many bytes in all. */
    double operations;   /* As op_check counts them, or 0. */
    int64_t bytes;       /* Of all the operands' elements. */
    bool is_wrong;       /* The result is wrong. That has been reported, and the call has not been timed. */
} timing;

typedef struct timing_rules {
    double budget; /* About so many seconds for each backend. */
    bool verifies; /* Whether a result is checked against the reference first. */
    bool tells_refusals;
} timing_rules;

/* Times a workload on one available backend. */
int workload_time_on(const backend_list *all, const workload *work, const listed_backend *backend,
                     timing_rules rules, timing *result);

/* Times a workload on each available backend. */
int workload_time(const backend_list *all, const workload *work, timing_rules rules,
                  timing results[TN_MAX_BACKENDS]);

#endif
