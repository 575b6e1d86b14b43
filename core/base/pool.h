/* Worker threads that help a caller through a parallel loop.
 *
 * A loop ends when its tasks are done. The caller works too, and takes back the task of any worker that has
 * not begun, so a worker that the system is slow to schedule delays nobody. Threads start at first need. If
 * the system refuses to start a thread, the loop runs on the threads that exist. */
#ifndef CORE_POOL_H
#define CORE_POOL_H

#include <tenon/types.h>

typedef struct pool pool;

/* For loops of up to `threads` threads, the caller included. NULL when out of memory. */
pool *pool_create(int32_t threads);

/* Runs tasks 0 to count - 1 on at most `threads` threads, which must not exceed `count`. The caller is worker
 * 0. Several threads may call at once, and share the workers. */
void pool_run(pool *workers, int32_t threads, int64_t count, tn_task_fn task, void *argument);

/* For a forked child, which has lost the threads. Afterwards the pool may only be destroyed. */
void pool_forget_threads(pool *workers);

/* No loop may be running. NULL is ignored. */
void pool_destroy(pool *workers);

#endif
