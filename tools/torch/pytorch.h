/* What the backend uses of PyTorch. Both parts are stable C interfaces, whose addresses the package gives. */
#ifndef TORCH_PYTORCH_H
#define TORCH_PYTORCH_H

#include "tools/python/native/dlpack.h"

#include <stdbool.h>

typedef void range_fn(int64_t first, int64_t end, void *argument);

typedef struct pytorch {
    const dl_exchange_api *tensors;
    int32_t (*parallel_for)(int64_t first, int64_t end, int64_t grain, range_fn *work, void *argument);
} pytorch;

/* The descriptor points into the tensor. False with a Python exception set. */
bool describe_torch_tensor(const pytorch *torch, PyObject *tensor, tn_tensor *described);

/* A context's parallel_for, whose user is a pytorch. With PyTorch's threads as the only pool, no idle thread
 * spins on a core that another pool needs. */
void run_on_torch_threads(void *user, int32_t workers, int64_t count, tn_task_fn task, void *argument);

#endif
