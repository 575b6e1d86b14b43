/* Looking into a failure, so that a vendor can act on it. */
#ifndef CONFORMANCE_RUNNER_DIAGNOSIS_H
#define CONFORMANCE_RUNNER_DIAGNOSIS_H

#include "history.h"
#include "run_options.h"

typedef struct diagnosis {
    /* On entry, the case that failed. Afterwards, the simplest case that fails like it. */
    test_case test;
    case_path path;
    verdict verdict;

    bool fails_alone;
    bool needs_history; /* It has passed alone, and failed after other cases. */
    history_cause cause;

    /* For the report: whether the failure depends on earlier cases, and how often its replay fails. */
    words history, repeats;
} diagnosis;

/* `earlier` has the cases that the process ran before the failure. */
void diagnose(worker *process, const case_history *earlier, bool may_shrink, diagnosis *failed);

#endif
