/* Checking a backend on one case, under each setting, inside a worker process. */
#ifndef CONFORMANCE_WORKERS_CHECKER_H
#define CONFORMANCE_WORKERS_CHECKER_H

#include "conformance/library/checks.h"
#include "contexts.h"
#include "openmp.h"

typedef struct checker {
    const char *backend;
    tn_device device;
    openmp_runtime openmp;
    context_set *contexts;
} checker;

typedef struct case_job {
    const checked_op *op;
    const test_case *test;
    const test_case *partner; /* For the scenario INTERLEAVED. */
    const char *folder;       /* Where to save the case's tensors, or NULL. */
} case_job;

void check_case(const checker *self, const case_job *job, verdict *report);

#endif
