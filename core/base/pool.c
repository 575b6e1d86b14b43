#include "pool.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "affinity.h"

enum { CACHE_LINE = 64 };

/* A waiting thread polls for this long before it sleeps, to span the gap between one call and the next, or
 * between two tokens of a language model. */
enum { SPIN_NANOSECONDS = 1000000, POLLS_PER_YIELD = 64 };

typedef struct parallel_loop {
    tn_task_fn task;
    void *argument;
    int64_t count;
    _Atomic int64_t next_task;
} parallel_loop;

typedef struct worker {
    /* Each post is an offer of work. Either the worker takes the offer, or the caller takes it back. */
    _Alignas(CACHE_LINE) sem_t offered;
    parallel_loop *offered_loop; /* NULL tells the thread to end. */
    int32_t index;               /* The worker's number in that loop, which is also its first task. */

    _Alignas(CACHE_LINE) sem_t finished;

    /* The caller that sets `reserved` owns the worker until that caller clears the flag. */
    _Alignas(CACHE_LINE) atomic_bool reserved;
    bool started;
    pthread_t thread;
    struct worker *next_in_team;
} worker;

struct pool {
    int32_t worker_count;
    worker workers[];
};

static int64_t now_in_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static bool poll_briefly(sem_t *event) {
    for (int poll = 0; poll < POLLS_PER_YIELD; poll++) {
        if (sem_trywait(event) == 0)
            return true;
#ifdef __x86_64__
        __builtin_ia32_pause();
#endif
    }
    return false;
}

/* Polls, and then sleeps. Yielding hands a shared core to another program between tasks. Otherwise the system
 * would preempt a worker in the middle of a task, and the caller would wait out the other program's turn. */
static void wait_for(sem_t *event) {
    if (poll_briefly(event))
        return;

    int64_t deadline = now_in_nanoseconds() + SPIN_NANOSECONDS;
    while (now_in_nanoseconds() < deadline) {
        sched_yield();
        if (poll_briefly(event))
            return;
    }

    while (sem_wait(event) != 0)
        continue; /* A signal interrupted the wait. */
}

/* Worker i always starts with task i, so a repeated small call finds its data in that core's cache. The
 * remaining tasks go to whichever thread is free. */
static void run_tasks(parallel_loop *running, int32_t worker_index) {
    for (int64_t task = worker_index; task < running->count; task = atomic_fetch_add(&running->next_task, 1))
        running->task(running->argument, task, worker_index);
}

static void *serve(void *argument) {
    worker *self = argument;
    pthread_setname_np(pthread_self(), "tenon");
    for (wait_for(&self->offered); self->offered_loop; wait_for(&self->offered)) {
        run_tasks(self->offered_loop, self->index);
        sem_post(&self->finished);
    }
    return NULL;
}

/* A worker blocks signals, since those sent to the process belong to the application's threads. The signals
 * of a fault stay unblocked, so that the application's crash handler still runs. */
static bool start_thread(worker *helper) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked, callers_mask;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&blocked, faults[i]);

    /* A new thread inherits its creator's mask. */
    pthread_sigmask(SIG_SETMASK, &blocked, &callers_mask);
    helper->started = pthread_create(&helper->thread, NULL, serve, helper) == 0;
    pthread_sigmask(SIG_SETMASK, &callers_mask, NULL);

    cpu_mask cpus;
    if (helper->started && affinity_for_workers(&cpus))
        pthread_setaffinity_np(helper->thread, sizeof cpus, cpus.sets);
    return helper->started;
}

static void release(worker *helper) {
    atomic_store_explicit(&helper->reserved, false, memory_order_release);
}

/* Reserves up to `wanted` idle workers, numbers them from 1, and lists them in `*team`. Returns how many. */
static int32_t reserve_team(pool *workers, int32_t wanted, worker **team) {
    int32_t found = 0;
    for (int32_t i = 0; i < workers->worker_count && found < wanted; i++) {
        worker *helper = &workers->workers[i];
        if (atomic_exchange(&helper->reserved, true))
            continue;
        if (!helper->started && !start_thread(helper)) {
            release(helper);
            break;
        }

        helper->index = ++found;
        *team = helper;
        team = &helper->next_in_team;
    }
    *team = NULL;
    return found;
}

/* Runs the first task of each worker that has not begun, and drops that worker from the team. */
static void take_back_offers(parallel_loop *running, worker **team) {
    while (*team) {
        worker *helper = *team;
        if (sem_trywait(&helper->offered) != 0) {
            team = &helper->next_in_team;
            continue;
        }

        int64_t task = helper->index;
        *team = helper->next_in_team;
        release(helper);
        running->task(running->argument, task, 0);
    }
}

void pool_run(pool *workers, int32_t threads, int64_t count, tn_task_fn task, void *argument) {
    worker *team;
    int32_t helpers = reserve_team(workers, threads - 1, &team);
    parallel_loop running = {.task = task, .argument = argument, .count = count, .next_task = helpers + 1};

    for (worker *helper = team; helper; helper = helper->next_in_team) {
        helper->offered_loop = &running;
        sem_post(&helper->offered);
    }

    run_tasks(&running, 0);
    take_back_offers(&running, &team);

    /* Only workers that have begun are left in the team. */
    while (team) {
        worker *helper = team;
        team = helper->next_in_team;
        wait_for(&helper->finished);
        release(helper);
    }
}

pool *pool_create(int32_t threads) {
    size_t bytes = sizeof(pool) + (size_t)(threads - 1) * sizeof(worker);
    void *memory;
    if (posix_memalign(&memory, CACHE_LINE, bytes) != 0)
        return NULL;

    pool *workers = memset(memory, 0, bytes);
    workers->worker_count = threads - 1;
    for (int32_t i = 0; i < workers->worker_count; i++) {
        sem_init(&workers->workers[i].offered, 0, 0);
        sem_init(&workers->workers[i].finished, 0, 0);
    }
    return workers;
}

void pool_forget_threads(pool *workers) {
    workers->worker_count = 0;
}

void pool_destroy(pool *workers) {
    for (int32_t i = 0; workers && i < workers->worker_count; i++) {
        worker *helper = &workers->workers[i];
        if (helper->started) {
            helper->offered_loop = NULL;
            sem_post(&helper->offered);
            pthread_join(helper->thread, NULL);
        }
        sem_destroy(&helper->offered);
        sem_destroy(&helper->finished);
    }
    free(workers);
}
