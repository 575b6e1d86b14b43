#include "thread_pool.h"

#include <stdatomic.h>

static _Thread_local const OrtKernelContext *lender;

void borrow_thread_pool(const OrtKernelContext *kernel) {
    lender = kernel;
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
    OrtStatus *failure =
        lender ? ort->KernelContext_ParallelFor(lender, take_tasks, (size_t)workers, 0, &loop) : NULL;
    if (failure)
        ort->ReleaseStatus(failure);
    take_tasks(&loop, 0); /* Whatever the pool has not run. */
}
