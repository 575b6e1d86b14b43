/* Worker processes. Only they load the backend under test, so its crash or hang costs one case. They are
 * spawned afresh: a bare fork would lose threads and devices. */
#ifndef CONFORM_WORKER_H
#define CONFORM_WORKER_H

#include <limits.h>
#include <sys/types.h>

#include "judge.h"

enum { MAX_OPS = 128, MAX_DTYPES = 16 };

/* What a worker says first. Dtypes are in the order of tn_dtype_list. */
typedef struct greeting {
    bool available;
    char problem[1152], version[64], isa[64], device[64], file[PATH_MAX];
    bool claims[MAX_OPS][MAX_DTYPES];
} greeting;

typedef struct worker {
    const char *target; /* A backend's name, or a path. */
    double seconds;     /* The limit for loading, and for a small case. */
    pid_t process;      /* 0 when none is running. */
    int channel;
    greeting greeting;
    bool broke_loading; /* It crashed or hung before it could greet. */
} worker;

bool is_plugin_path(const char *target);

/* Fills the greeting. Returns whether the backend is available. */
bool worker_start(worker *which);
void worker_stop(worker *which);

/* With `which_case` NULL, checks the ABI. A failure ends the process, so that it cannot spoil the next case.
 */
verdict worker_examine(worker *which, const test_case *which_case, const char *folder);

/* The other side: `tenon conform --worker TARGET`. */
int worker_main(const char *target);

#endif
