/* The parallel loop that the host lends to plugins. */
#ifndef CORE_THREADS_H
#define CORE_THREADS_H

#include <tenon/tenon.h>

enum { MAX_THREADS = 1024 };

typedef struct thread_pool {
    int32_t budget;
    void (*parallel_for)(void *user, int32_t workers, int64_t count, tn_task_fn task, void *argument);
    void *user;
} thread_pool;

/* `threads` 0 means the CPUs that this process may use. */
thread_pool threads_make(int32_t threads, const tn_context_options *options);

int32_t threads_budget(const thread_pool *pool);
void threads_run(const thread_pool *pool, int64_t count, tn_task_fn task, void *argument);

/* A forked child has lost the pool's threads, so from then on every budget is 1. */
void threads_note_fork(void);

#endif
