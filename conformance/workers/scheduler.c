#include "scheduler.h"

#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "conformance/base/random.h"
#include "conformance/io/program.h"

static atomic_bool mode_changed;

uint64_t floating_point_mode(void) {
    /* C has no portable way to read the flushing mode, so arithmetic probes it, along with the rounding. */
    volatile float tiny = 0x1p-140F, one = 1, small = 0x1p-30F;
    uint64_t behaviour = (tiny * one != 0) | (one + small > 1) << 1 | (one - small < 1) << 2;
    return (uint64_t)fegetround() << 32 | (uint64_t)fegetexcept() << 8 | behaviour;
}

bool a_task_changed_the_mode(void) {
    return atomic_exchange(&mode_changed, false);
}

static void run_task(tn_task_fn task, void *argument, int64_t index, int32_t worker) {
    femode_t saved;
    fegetmode(&saved);

    uint64_t before = floating_point_mode();
    task(argument, index, worker);

    if (floating_point_mode() == before)
        return;
    mode_changed = true;
    fesetmode(&saved);
}

static void run_backwards(void *user, int32_t workers, int64_t count, tn_task_fn task, void *argument) {
    (void)user;
    for (int64_t index = count - 1; index >= 0; index--)
        run_task(task, argument, index, workers - 1 - (int32_t)(index % workers));
}

/* The last worker takes every task, as on a busy machine where the other workers come too late. */
static void run_on_last_worker(void *user, int32_t workers, int64_t count, tn_task_fn task, void *argument) {
    (void)user;
    for (int64_t index = 0; index < count; index++)
        run_task(task, argument, index, workers - 1);
}

/* Visits the tasks in steps that are coprime to their count. The order depends only on the count, so a
 * repeated call gets the same order. */
static void run_shuffled(void *user, int32_t workers, int64_t count, tn_task_fn task, void *argument) {
    (void)user;
    enum { PRIME = 1000003 };
    random_source random = {(uint64_t)count};
    int64_t step = count % PRIME ? PRIME % count : 1, index = count / 2;

    for (int64_t done = 0; done < count; done++) {
        int64_t worker = done == 0 ? workers - 1 : random_integer(&random, 0, workers - 1);
        run_task(task, argument, index, (int32_t)worker);
        index = (index + step) % count;
    }
}

enum { TEAM_SIZE = 3 };

typedef struct team {
    tn_task_fn task;
    void *argument;
    int64_t count;
    int32_t size;
    atomic_int arrived;
} team;

/* Short tasks overlap only if their threads start together. The wait is bounded, since a thread may have no
 * CPU. */
static void *work_in_team(void *argument) {
    team *all = argument;
    int32_t worker = atomic_fetch_add(&all->arrived, 1);
    for (double end = now_seconds() + 1e-4; all->arrived < 2 && now_seconds() < end;)
        continue;

    for (int64_t index = worker; index < all->count; index += all->size)
        run_task(all->task, all->argument, index, worker);
    return NULL;
}

static void run_together(void *user, int32_t workers, int64_t count, tn_task_fn task, void *argument) {
    (void)user;
    team all = {.task = task, .argument = argument, .count = count, .size = workers};
    pthread_t threads[TEAM_SIZE];
    for (int32_t i = 1; i < workers; i++)
        if (pthread_create(&threads[i], NULL, work_in_team, &all) != 0)
            exit(failure("cannot start a thread"));

    work_in_team(&all);
    for (int32_t i = 1; i < workers; i++)
        pthread_join(threads[i], NULL);
}

const scheduler schedulers[SCHEDULER_COUNT] = {
    [ONE_THREAD] = {.threads = 1, .manner = ""},
    [CORE_POOL] = {.threads = 2, .manner = ""},
    {.threads = TEAM_SIZE, .manner = " that start together", .parallel_for = run_together},
    {.threads = 7,
     .manner = " with the tasks in reverse",
     .is_simulated = true,
     .parallel_for = run_backwards},
    {.threads = 16,
     .manner = " with every task on the last",
     .is_simulated = true,
     .parallel_for = run_on_last_worker},
    {.threads = 33, .manner = " with the tasks shuffled", .is_simulated = true, .parallel_for = run_shuffled},
    {.threads = 64,
     .manner = " with the tasks in reverse",
     .is_simulated = true,
     .parallel_for = run_backwards},
    {.threads = 100,
     .manner = " with the tasks shuffled",
     .is_simulated = true,
     .parallel_for = run_shuffled},
};
