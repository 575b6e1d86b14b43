/* The ways in which a backend's parallel loops are run. Real machines have many sizes, so most are simulated.
 */
#ifndef CONFORMANCE_WORKERS_SCHEDULER_H
#define CONFORMANCE_WORKERS_SCHEDULER_H

#include <stdbool.h>

#include <tenon/tenon.h>

typedef struct scheduler {
    const char *manner;
    int32_t threads;
    bool is_simulated; /* Its tasks all run on the caller, which finds a dependence on their order without a
                          race. */

    /* For the context's options. NULL for the core's own pool. */
    void (*parallel_for)(void *user, int32_t workers, int64_t count, tn_task_fn task, void *argument);
} scheduler;

enum { ONE_THREAD = 0, CORE_POOL = 1, MAX_THREADS = 7, SCHEDULER_COUNT = 8 };
extern const scheduler schedulers[SCHEDULER_COUNT];

/* The rounding mode, and whether subnormals are flushed or exceptions trap. */
uint64_t floating_point_mode(void);

/* Since this was last called. */
bool a_task_changed_the_mode(void);

#endif
