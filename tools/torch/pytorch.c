#include "pytorch.h"

#include <stdatomic.h>

bool describe_torch_tensor(const pytorch *torch, PyObject *tensor, tn_tensor *described) {
    dl_tensor shared;
    if (torch->tensors->describe(tensor, &shared) != 0)
        return false;

    void *data = (void *)((uintptr_t)shared.data + shared.byte_offset);
    *described = tn_tensor_of(data, shared.dtype, shared.rank, shared.shape);
    described->strides = shared.strides;
    described->device = shared.device.type == TN_DEVICE_CPU ? (tn_device){TN_DEVICE_CPU, 0} : shared.device;
    return true;
}

typedef struct shared_loop {
    tn_task_fn task;
    void *argument;
    int64_t count;
    _Atomic int64_t next;
} shared_loop;

/* Worker i starts with task i, as in the core's pool, and so finds its data in its own cache. */
static void take_tasks(int64_t first_worker, int64_t end, void *untyped) {
    shared_loop *loop = untyped;
    for (int64_t worker = first_worker; worker < end; worker++)
        for (int64_t task = worker; task < loop->count; task = atomic_fetch_add(&loop->next, 1))
            loop->task(loop->argument, task, (int32_t)worker);
}

void run_on_torch_threads(void *user, int32_t workers, int64_t count, tn_task_fn task, void *argument) {
    const pytorch *torch = user;
    shared_loop loop = {task, argument, count, workers};
    torch->parallel_for(0, workers, 1, take_tasks, &loop);
}
