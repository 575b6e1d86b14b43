#include "thread_pool.h"

#include <stdatomic.h>

static _Thread_local const OrtKernelContext *borrowed_kernel;

void borrow_thread_pool(const OrtKernelContext *kernel) {
    borrowed_kernel = kernel;
}

typedef struct shared_loop {
    tn_task_fn task;
    void *argument;
    int64_t count;
    _Atomic int64_t next;
} shared_loop;

static void take_tasks(void *untyped, size_t worker) {
    shared_loop *loop = untyped;
    for (int64_t index; (index = atomic_fetch_add(&loop->next, 1)) < loop->count;)
        loop->task(loop->argument, index, (int32_t)worker);
}

void run_on_borrowed_pool(void *user, int32_t workers, int64_t count, tn_task_fn task, void *argument) {
    (void)user;
    shared_loop loop = {task, argument, count, 0};
    if (borrowed_kernel) {
        OrtStatus *failure =
            ort->KernelContext_ParallelFor(borrowed_kernel, take_tasks, (size_t)workers, 0, &loop);
        if (failure)
            ort->ReleaseStatus(failure);
    }

    /* Run any tasks that the pool has not run. */
    take_tasks(&loop, 0);
}
