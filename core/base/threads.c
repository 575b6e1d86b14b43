#include "threads.h"

#include "error.h"
#include "float_mode.h"

static bool forked;

/* The worker whose task this thread is running, or -1. */
static _Thread_local int32_t current_worker = -1;

typedef struct parallel_loop {
    tn_task_fn task;
    void *argument;
} parallel_loop;

static void run_task(void *argument, int64_t index, int32_t worker) {
    const parallel_loop *running = argument;
    int32_t outer = current_worker;
    current_worker = worker;

    if (float_mode_is_default()) {
        running->task(running->argument, index, worker);
    } else {
        femode_t threads_mode = float_mode_set_default();
        running->task(running->argument, index, worker);
        float_mode_restore(threads_mode);
    }

    current_worker = outer;
}

tn_status threads_init(threading *threads, int32_t budget, const tn_context_options *options) {
    *threads = (threading){.budget = budget, .parallel_for = options->parallel_for, .user = options->user};
    if (options->parallel_for)
        return TN_OK;
    threads->own_pool = pool_create(budget);
    return threads->own_pool ? TN_OK : out_of_memory();
}

void threads_destroy(threading *threads) {
    if (forked && threads->own_pool)
        pool_forget_threads(threads->own_pool);
    pool_destroy(threads->own_pool);
}

int32_t threads_budget(const threading *threads) {
    return forked ? 1 : threads->budget;
}

/* A nested loop keeps the enclosing worker's index, unless that index comes from a context with a larger
 * budget. */
static void run_inline(parallel_loop *running, int64_t count, int32_t budget) {
    int32_t worker = current_worker > 0 && current_worker < budget ? current_worker : 0;
    for (int64_t index = 0; index < count; index++)
        run_task(running, index, worker);
}

void threads_run(const threading *threads, int64_t count, tn_task_fn task, void *argument) {
    parallel_loop running = {.task = task, .argument = argument};
    int32_t budget = threads_budget(threads);
    int32_t workers = count < budget ? (int32_t)count : budget;
    bool nested = current_worker >= 0;

    if (workers <= 1 || nested)
        run_inline(&running, count, budget);
    else if (threads->own_pool)
        pool_run(threads->own_pool, workers, count, run_task, &running);
    else
        threads->parallel_for(threads->user, workers, count, run_task, &running);
}

void threads_note_fork(void) {
    forked = true;
}
