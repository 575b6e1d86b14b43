/* The calls that `tenon bench` and `tenon tune` time. */
#ifndef TOOL_WORKLOAD_H
#define TOOL_WORKLOAD_H

#include "invocation.h"
#include "roster.h"

typedef struct workload {
    const char *op;
    const char *dtypes; /* Those that bench shows. NULL for the one that tune times, in every dtype. */

    /* Inputs and attributes. An input is its shape, as in 16x480000, and a dtype and a colon before it
     * replace the call's. In the attributes, %s stands for the call's dtype. */
    const char *words;
} workload;

/* Ends with a NULL op. */
extern const workload workloads[];

/* An empty list names every operator. */
bool workload_is_named(const workload *work, char **ops, int op_count);

typedef struct timing {
    double seconds;      /* The median of one call, or 0 if the backend does not take it. */
    double copy_seconds; /* That of a copy on the same device that moves as many bytes in all. */
} timing;

/* Times a workload on each available backend, for about `budget` seconds each. */
int workload_time(const roster *all, const workload *work, tn_dtype dtype, double budget,
                  timing results[MAX_BACKENDS]);

#endif
