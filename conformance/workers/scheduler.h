/* The ways in which a backend's parallel loops are run. They catch code that relies on the number of threads
 * or on the order of tasks. Large thread counts are simulated. */
#ifndef CONFORMANCE_WORKERS_SCHEDULER_H
#define CONFORMANCE_WORKERS_SCHEDULER_H

#include <stdbool.h>

#include <tenon/tenon.h>

typedef struct scheduler {
    const char *manner; /* For reports. */
    int32_t threads;

    /* All tasks run on the calling thread, which exposes a dependence on their order without a race. */
    bool is_simulated;

    /* For the context's options. NULL for the core's own pool. */
    void (*parallel_for)(void *user, int32_t workers, int64_t count, tn_task_fn task, void *argument);
} scheduler;

/* Indices into `schedulers`, which is sorted by the number of threads. The first FEW_THREAD_SCHEDULERS have
 * fewer than 16. */
enum { ONE_THREAD = 0, CORE_POOL = 1, FEW_THREAD_SCHEDULERS = 4, SCHEDULER_COUNT = 8 };
extern const scheduler schedulers[SCHEDULER_COUNT];

/* The rounding mode, and whether subnormals are flushed or exceptions trap. */
uint64_t floating_point_mode(void);

/* Whether any task has left the floating-point mode changed since this was last called. */
bool a_task_changed_the_mode(void);

#endif
