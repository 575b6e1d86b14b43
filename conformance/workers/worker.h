/* Worker processes. Only they load the backend under test, so a crash or a hang in the backend costs one
 * case. They are spawned afresh, since a bare fork would lose threads and devices. They also generate the
 * cases, since an operator's schema may live in a plugin. */
#ifndef CONFORMANCE_WORKERS_WORKER_H
#define CONFORMANCE_WORKERS_WORKER_H

#include <sys/types.h>

#include "protocol.h"

typedef struct worker {
    const char *target; /* A backend's name, or a path. */
    double seconds;     /* The limit for loading, and for a small case. */
    pid_t process;      /* 0 when none is running. */
    int channel;
    int64_t cases_run; /* By the current process. */

    /* For the cases that are checked next. */
    bool on_reference;
    const test_case *cases; /* The current suite, in which a case's partner is looked up. */

    target_info info;
    bool broke_loading; /* The process crashed or hung before it could send `info`. */
} worker;

/* Fills `info`. Returns whether the backend is available. */
bool worker_start(worker *self);
void worker_stop(worker *self);

/* The functions below start the process if need be. A failure ends the process, so that it cannot spoil the
 * next case. */

verdict worker_check_abi(worker *self);

typedef struct check_extras {
    bool wants_inputs;    /* The values behind a wrong element, which take a while to find. */
    const char *folder;   /* Where to save the case's tensors, or NULL. */
    tn_precision assumed; /* Compares as if the plans had declared this too. */
} check_extras;

verdict worker_check_case(worker *self, const test_case *test, check_extras extras);

/* The verdict's message is the description. */
verdict worker_describe(worker *self, const test_case *test);

/* Free `items` afterwards. */
typedef struct worker_list {
    verdict verdict;
    void *items;
    uint32_t count;
    depth depth; /* Of a suite's cases. */
} worker_list;

/* `op` is NULL for every operator. An unknown operator gives the outcome INVALID. */
worker_list worker_list_claims(worker *self, const char *op);

/* A bad line gives the outcome INVALID. With the outcome REFUSED, the cases are still listed. */
worker_list worker_list_call_cases(worker *self, const char *line, int line_number, uint64_t seed);

/* A depth of 0 leaves it to the backend's claims, and `for_reference` is the worker's to decide. */
worker_list worker_list_cases(worker *self, const char *op, suite_choice choice);

#endif
