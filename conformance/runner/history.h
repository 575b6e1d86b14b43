/* Finding the earlier case on which a failure depends. */
#ifndef CONFORMANCE_RUNNER_HISTORY_H
#define CONFORMANCE_RUNNER_HISTORY_H

#include "conformance/workers/worker.h"

/* The latest cases that a worker's process has run. It starts zeroed. Free `ring` afterwards. */
typedef struct case_history {
    test_case *ring;
    int64_t count; /* Of all that the process has run, which may be more than the ring holds. */
} case_history;

/* Call it after each case that has left the process running. */
void history_add(case_history *earlier, const worker *process, const test_case *test);

typedef struct history_cause {
    const test_case *first; /* The earliest case that the failure needs, or NULL if none was found. */
    int64_t count;          /* How many cases it needs, from `first` on. */
} history_cause;

/* For a case that passes alone. The search takes a few seconds at most. */
history_cause find_cause(worker *process, const case_history *earlier, const test_case *failing);

#endif
