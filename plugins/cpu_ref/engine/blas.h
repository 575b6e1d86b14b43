/* Running code that calls OpenBLAS or LAPACK. */
#ifndef CPU_REF_BLAS_H
#define CPU_REF_BLAS_H

#include <tenon/plugin.h>

/* How many tasks should share `jobs` pieces of work. */
int64_t blas_workers(const tn_host *host, int64_t jobs);

/* Runs tasks on the host's threads. No matrix that a task passes to OpenBLAS may have a side over `max_side`.
 * If OpenBLAS cannot get memory, the task ends in the middle of that call and the result is TN_OUT_OF_MEMORY.
 * So a task must hold nothing that needs releasing. */
tn_status blas_run_tasks(const tn_host *host, int64_t count, int64_t max_side,
                         void (*task)(void *argument, int64_t task), void *argument);

#endif
