/* Checking a backend on one case, under each setting, inside a worker process. */
#ifndef CONFORMANCE_WORKERS_CHECKER_H
#define CONFORMANCE_WORKERS_CHECKER_H

#include "conformance/library/checks.h"
#include "contexts.h"
#include "openmp.h"

typedef struct checker {
    const char *backend;
    tn_device device;
    bool reports_isa; /* So it has code for several instruction sets. */
    openmp_runtime openmp;
    context_set *contexts; /* PRECISION_COUNT of them. */
} checker;

typedef struct case_job {
    const checked_op *op;
    const test_case *test;
    const test_case *partner; /* For the scenario INTERLEAVED. */
    const char *folder;       /* Where to save the case's tensors, or NULL. */
    tn_precision assumed;     /* What the plans are taken to declare, beyond what they do. */
} case_job;

void check_case(const checker *self, const case_job *job, verdict *report);

#endif
