/* OpenBLAS has no way to fail: it raises SIGINT when the system refuses it a thread, and retries for ever
 * when the system refuses it memory. So in this plugin's private copy, the linker's --wrap sends those
 * requests here. */
#include "blas.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>

/* OpenBLAS packs a block of one matrix into its buffer, which takes a few MiB, and then a panel of the other
 * matrix, at most 1,024 complex numbers deep. It never uses more than its BUFFER_SIZE. */
enum { BLOCK_BYTES = 8 << 20, PANEL_COLUMN_BYTES = 16 << 10, MAX_BUFFER_BYTES = 128 << 20 };

enum { PAGE_BYTES = 4096, MAX_BUFFERS_KEPT = 64 };

typedef struct buffer {
    size_t mapped_bytes;
    _Alignas(PAGE_BYTES) char memory[];
} buffer;

static buffer *_Atomic spare_buffers[MAX_BUFFERS_KEPT];

typedef struct running_task {
    jmp_buf out_of_memory;
    size_t buffer_bytes;
} running_task;

/* Each thread's running_task. A _Thread_local variable would be allocated at its first use, together with
 * OpenBLAS's thread-local data, and the C library aborts if that allocation fails. */
static pthread_key_t task_key;
static bool has_task_key;

__attribute__((constructor)) static void create_task_key(void) {
    has_task_key = pthread_key_create(&task_key, NULL) == 0;
}

static running_task *current_task(void) {
    return has_task_key ? pthread_getspecific(task_key) : NULL;
}

int __wrap_openblas_num_threads_env(void);
void *__wrap_blas_memory_alloc(int position);
void __wrap_blas_memory_free(void *memory);
void *__wrap_malloc(size_t bytes);
void *__real_malloc(size_t bytes);

/* OpenBLAS asks this as it loads. On one thread, OpenBLAS starts no worker, gives the same bits whatever the
 * budget, and is safe across a fork. */
int __wrap_openblas_num_threads_env(void) {
    return 1;
}

/* Returns `memory`. If `memory` is NULL and a task is running, ends the task instead. */
static void *or_end_task(void *memory) {
    if (!memory && current_task())
        longjmp(current_task()->out_of_memory, 1);
    return memory;
}

void *__wrap_blas_memory_alloc(int position) {
    (void)position;
    const running_task *task = current_task();
    size_t usable_bytes = task ? task->buffer_bytes : MAX_BUFFER_BYTES;
    size_t bytes = sizeof(buffer) + usable_bytes + PAGE_BYTES;

    /* Reuse a spare buffer, and unmap those that are too small. */
    for (int i = 0; i < MAX_BUFFERS_KEPT; i++) {
        buffer *spare = atomic_exchange(&spare_buffers[i], NULL);
        if (!spare)
            continue;
        if (spare->mapped_bytes >= bytes)
            return spare->memory;
        munmap(spare, spare->mapped_bytes);
    }

    buffer *fresh = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (fresh == MAP_FAILED)
        return or_end_task(NULL);
    fresh->mapped_bytes = bytes;
    return fresh->memory;
}

void __wrap_blas_memory_free(void *memory) {
    buffer *unused = (buffer *)((char *)memory - offsetof(buffer, memory));
    for (int i = 0; i < MAX_BUFFERS_KEPT; i++) {
        buffer *vacant = NULL;
        if (atomic_compare_exchange_strong(&spare_buffers[i], &vacant, unused))
            return;
    }
    munmap(unused, unused->mapped_bytes);
}

/* OpenBLAS's kernels for small matrices do not check malloc's result. */
void *__wrap_malloc(size_t bytes) {
    return or_end_task(__real_malloc(bytes));
}

static int64_t min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

int64_t blas_workers(const tn_host *host, int64_t jobs) {
    int64_t threads = min(host->threads(host), MAX_BUFFERS_KEPT);
    return min(jobs, threads);
}

typedef struct task_loop {
    void (*task)(void *argument, int64_t task);
    void *argument;
    size_t buffer_bytes;
    atomic_bool failed;
} task_loop;

static void run_task(void *argument, int64_t task, int32_t worker) {
    (void)worker;
    task_loop *loop = argument;
    running_task self = {.buffer_bytes = loop->buffer_bytes};
    if (!has_task_key || pthread_setspecific(task_key, &self) != 0) {
        loop->failed = true;
        return;
    }

    if (setjmp(self.out_of_memory) == 0)
        loop->task(loop->argument, task);
    else
        loop->failed = true;
    pthread_setspecific(task_key, NULL);
}

tn_status blas_run_tasks(const tn_host *host, int64_t count, int64_t max_side,
                         void (*task)(void *argument, int64_t task), void *argument) {
    int64_t bytes = min(BLOCK_BYTES + max_side * PANEL_COLUMN_BYTES, MAX_BUFFER_BYTES);
    task_loop loop = {.task = task, .argument = argument, .buffer_bytes = (size_t)bytes};
    host->parallel_for(host, count, run_task, &loop);

    if (loop.failed)
        return tn_fail(host, TN_OUT_OF_MEMORY, "out of memory: OpenBLAS needs %zu MiB for each thread",
                       loop.buffer_bytes >> 20);
    return TN_OK;
}
