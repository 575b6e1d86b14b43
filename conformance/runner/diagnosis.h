/* Looking into a failure, so that a vendor can act on it. */
#ifndef CONFORMANCE_RUNNER_DIAGNOSIS_H
#define CONFORMANCE_RUNNER_DIAGNOSIS_H

#include "conformance/workers/worker.h"
#include "run_options.h"

typedef struct diagnosis {
    /* On entry, the case that failed. Afterwards, the simplest case that fails like it. */
    test_case test;
    case_path path;
    verdict verdict;

    bool had_history; /* The worker had run other cases before. */
    bool fails_alone;
    const char *history; /* For the report: whether the failure depends on earlier cases. */
} diagnosis;

void diagnose(worker *process, bool may_shrink, diagnosis *failed);

#endif
