/* OpenBLAS has no way to fail: when the system refuses it a thread it raises SIGINT, and when it refuses
 * memory it tries again for ever. So in our private copy, the linker's --wrap sends those requests here. */
#include "blas.h"

#include <setjmp.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>

/* The size is OpenBLAS's own BUFFER_SIZE, with its extra page. A call touches only the part that it needs. */
enum { BUFFER_BYTES = (128 << 20) + 4096, MOST_BUFFERS_KEPT = 64 };

static void *_Atomic spare_buffers[MOST_BUFFERS_KEPT];

/* Where this thread's task ends if memory runs out. */
static _Thread_local jmp_buf *out_of_memory;

int __wrap_openblas_num_threads_env(void);
void *__wrap_blas_memory_alloc(int position);
void __wrap_blas_memory_free(void *buffer);
void *__wrap_malloc(size_t bytes);
void *__real_malloc(size_t bytes);

/* OpenBLAS asks as it loads. On one thread it starts no worker, gives the same bits whatever the budget, and
 * is safe across a fork. */
int __wrap_openblas_num_threads_env(void) {
    return 1;
}

static void *or_end_task(void *memory) {
    if (!memory && out_of_memory)
        longjmp(*out_of_memory, 1);
    return memory;
}

void *__wrap_blas_memory_alloc(int position) {
    (void)position;
    for (int i = 0; i < MOST_BUFFERS_KEPT; i++) {
        void *spare = atomic_exchange(&spare_buffers[i], NULL);
        if (spare)
            return spare;
    }
    void *buffer =
        mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return or_end_task(buffer == MAP_FAILED ? NULL : buffer);
}

void __wrap_blas_memory_free(void *buffer) {
    for (int i = 0; i < MOST_BUFFERS_KEPT; i++) {
        void *vacant = NULL;
        if (atomic_compare_exchange_strong(&spare_buffers[i], &vacant, buffer))
            return;
    }
    munmap(buffer, BUFFER_BYTES);
}

/* The kernels for small matrices do not check what they get. */
void *__wrap_malloc(size_t bytes) {
    return or_end_task(__real_malloc(bytes));
}

int64_t blas_workers(const tn_host *host, int64_t jobs) {
    int64_t workers = host->threads(host) < MOST_BUFFERS_KEPT ? host->threads(host) : MOST_BUFFERS_KEPT;
    return jobs < workers ? jobs : workers;
}

typedef struct loop {
    void (*task)(void *argument, int64_t task);
    void *argument;
    atomic_bool failed;
} loop;

static void run_task(void *argument, int64_t task, int32_t worker) {
    (void)worker;
    loop *running = argument;
    jmp_buf landing;
    out_of_memory = &landing;
    if (setjmp(landing) == 0)
        running->task(running->argument, task);
    else
        running->failed = true;
    out_of_memory = NULL;
}

tn_status blas_run_tasks(const tn_host *host, int64_t count, void (*task)(void *argument, int64_t task),
                         void *argument) {
    loop running = {.task = task, .argument = argument};
    host->parallel_for(host, count, run_task, &running);
    if (running.failed)
        return tn_fail(host, TN_OUT_OF_MEMORY,
                       "out of memory: OpenBLAS needs %d MiB of address space for each thread",
                       BUFFER_BYTES >> 20);
    return TN_OK;
}
