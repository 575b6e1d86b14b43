/* The parallel loop that the host offers to plugins. It runs on a context's pool, or on the application's. */
#ifndef CORE_THREADS_H
#define CORE_THREADS_H

#include <tenon/tenon.h>

#include "pool.h"

enum { MAX_THREADS = 1024 };

typedef struct threading {
    int32_t budget;
    pool *own_pool; /* NULL where the application gives the loop. */
    void (*parallel_for)(void *user, int32_t workers, int64_t count, tn_task_fn task, void *argument);
    void *user;
} threading;

tn_status threads_init(threading *threads, int32_t budget, const tn_context_options *options);
void threads_destroy(threading *threads);

int32_t threads_budget(const threading *threads);

/* Every task runs in the default floating-point mode. */
void threads_run(const threading *threads, int64_t count, tn_task_fn task, void *argument);

/* From now on every budget is 1, as the ABI promises of a forked child: the child has lost any threads that a
 * plugin had started. */
void threads_note_fork(void);

#endif
