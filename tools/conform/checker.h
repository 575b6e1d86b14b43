/* Checking a backend on one case, inside a worker process. */
#ifndef CONFORM_CHECKER_H
#define CONFORM_CHECKER_H

#include "check/checks.h"
#include "openmp.h"

enum { ISA_COUNT = 3, THREAD_SETTINGS = 4 };

typedef struct checker {
    const char *backend;
    const char *const *settings; /* What adds the backend to the configuration, if anything. */
    tn_device device;
    openmp_runtime openmp;
    int isa_count; /* Ceilings above TENON_ISA are left out. */
    tn_context *contexts[ISA_COUNT][THREAD_SETTINGS];
} checker;

/* Made at first use. NULL if that fails. */
tn_context *checker_context(checker *self, int isa, int threads);

/* The one in which operators are looked up: that of the highest ceiling, on one thread. */
tn_context *checker_main_context(checker *self);

/* With a `folder`, the case's tensors are saved there. */
void check_case(checker *self, const checked_op *op, const test_case *test, const char *folder,
                verdict *report);

#endif
