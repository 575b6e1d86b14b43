/* Running Tenon's parallel loops on ONNX Runtime's thread pool. ONNX Runtime does not tell a provider the
 * value of `intra_op_num_threads`, but its pool has that many threads. */
#ifndef PROVIDER_THREAD_POOL_H
#define PROVIDER_THREAD_POOL_H

#include "api.h"

/* From now on, this thread's loops use the pool of that kernel context. With NULL, loops run on this thread
 * alone. */
void borrow_thread_pool(const OrtKernelContext *kernel);

/* The `parallel_for` of a context. */
void run_on_borrowed_pool(void *user, int32_t workers, int64_t count, tn_task_fn task, void *argument);

#endif
