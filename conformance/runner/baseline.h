/* Comparing a run with the JSON report of an earlier run, of any release. */
#ifndef CONFORMANCE_RUNNER_BASELINE_H
#define CONFORMANCE_RUNNER_BASELINE_H

#include "results.h"

typedef struct baseline {
    const char *path; /* NULL if there is no baseline. */
    struct json_t *report;
} baseline;

/* Free it afterwards, whatever this returns. */
int baseline_read(baseline *old, const char *path);
void baseline_free(baseline *old);

/* Fails if the report has none of the backends of the run, whose targets must be set. */
int baseline_check_targets(const baseline *old, const results *all);

/* Fills in the backend's `comparison`. */
void compare_with_baseline(const baseline *old, const results *all, backend_results *tested);

#endif
