/* Examining a backend on one case, inside a worker process. */
#ifndef CONFORM_EXAMINE_H
#define CONFORM_EXAMINE_H

#include "judge.h"
#include "openmp.h"

#define REFERENCE "cpu_ref"

enum { ISA_COUNT = 3, THREAD_SETTINGS = 4 };

typedef struct examiner {
    const char *backend;
    const char *const *settings; /* What adds the backend to the configuration, if anything. */
    tn_device device;
    openmp_runtime openmp;
    int isa_count; /* Ceilings above TENON_ISA are left out. */
    tn_context *contexts[ISA_COUNT][THREAD_SETTINGS];
} examiner;

/* Made at first use. NULL if that fails. */
tn_context *examiner_context(examiner *with, int isa, int threads);

/* With a `folder`, the case's tensors are saved there. */
void examine(examiner *with, const test_case *which, const char *folder, verdict *result);

/* Checks the plugin file itself: its exports, its entry point and its tables. */
void examine_abi(const char *path, verdict *result);

#endif
