/* Running Tenon's parallel loops on ONNX Runtime's threads. It does not tell a provider the value of
 * `intra_op_num_threads`, and this obeys it all the same. */
#ifndef PROVIDER_THREAD_POOL_H
#define PROVIDER_THREAD_POOL_H

#include "api.h"

/* This thread's loops use that kernel's pool from now on. With NULL they run on this thread alone. */
void borrow_thread_pool(const OrtKernelContext *kernel);

/* The `parallel_for` of a context. */
void run_on_borrowed_pool(void *user, int32_t workers, int64_t count, tn_task_fn task, void *argument);

#endif
