#include "threads.h"

#include <omp.h>
#include <stdbool.h>

static bool forked;

/* The worker whose task this thread is running, or -1. */
static _Thread_local int32_t current_worker = -1;

typedef struct loop {
    tn_task_fn task;
    void *argument;
} loop;

static void run_task(void *argument, int64_t index, int32_t worker) {
    const loop *running = argument;
    int32_t outer = current_worker;
    current_worker = worker;
    running->task(running->argument, index, worker);
    current_worker = outer;
}

/* A thread's first task is always the same one, so a repeated small call finds its data in that core's cache.
 * The rest go to whoever is free. */
static void openmp_for(void *user, int32_t workers, int64_t count, tn_task_fn task, void *argument) {
    (void)user;
    _Atomic int64_t taken = 0;
#pragma omp parallel num_threads(workers)
    {
        int32_t worker = omp_get_thread_num(), team = omp_get_num_threads();
        for (int64_t index = worker; index<count; index = count> team ? team + taken++ : count)
            task(argument, index, worker);
    }
}

thread_pool threads_make(int32_t threads, const tn_context_options *options) {
    int32_t budget = threads ? threads : omp_get_num_procs();
    return (thread_pool){
        .budget = budget < MAX_THREADS ? budget : MAX_THREADS,
        .parallel_for = options->parallel_for ? options->parallel_for : openmp_for,
        .user = options->user,
    };
}

int32_t threads_budget(const thread_pool *pool) {
    return forked ? 1 : pool->budget;
}

void threads_run(const thread_pool *pool, int64_t count, tn_task_fn task, void *argument) {
    loop running = {.task = task, .argument = argument};
    int32_t budget = threads_budget(pool);
    if (budget > 1 && count > 1 && current_worker < 0) {
        pool->parallel_for(pool->user, count < budget ? (int32_t)count : budget, count, run_task, &running);
        return;
    }
    int32_t worker = current_worker > 0 && current_worker < budget ? current_worker : 0;
    for (int64_t index = 0; index < count; index++)
        run_task(&running, index, worker);
}

void threads_note_fork(void) {
    forked = true;
}
