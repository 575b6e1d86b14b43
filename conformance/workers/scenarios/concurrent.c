/* Catches a plan that keeps scratch data in itself. Several threads run one plan at once, each on its own
 * data. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "conformance/io/program.h"
#include "scenarios.h"

enum { CALLERS = 2 };

typedef struct caller {
    case_run *call; /* Its accepted outputs come from a run with no other thread in the plan. */
    int number, rounds;
    tn_plan *plan;
    pthread_barrier_t *start;
    atomic_uint *arrived;
    verdict verdict;
} caller;

/* Kernels are short, so a caller spins until another caller is about to enter too. The wait is bounded, since
 * the other caller may have no CPU. */
static void wait_for_company(void *argument) {
    atomic_uint *arrived = argument;
    unsigned place = atomic_fetch_add(arrived, 1);
    const double max_wait = 2e-4;
    double deadline = now_seconds() + max_wait;
    bool is_first = place % 2 == 0;
    while (is_first && atomic_load(arrived) == place + 1 && now_seconds() < deadline)
        continue;
}

static void *call_repeatedly(void *argument) {
    caller *self = argument;
    case_result result = self->call->result;
    result.verdict = &self->verdict;

    launch run;
    launch_style style = {.guard_at_end = true, .poison = NAN_POISON, .stream = self->number};
    bool going = launch_open(&run, &result, style) == TN_OK;
    run.before_run = wait_for_company;
    run.argument = self->arrived;

    /* A caller that has failed still comes to the barrier, or the others would wait for ever. */
    for (int round = 0; round < self->rounds; round++) {
        going = going && launch_load(&run, self->plan);
        pthread_barrier_wait(self->start);
        going = going && launch_start(&run, self->plan) && launch_finish(&run);
        if (going && (run.status != TN_OK || !same_outputs(result.actual, self->call->accepted)))
            going =
                reject(&result, "a call gave another result while %d threads ran the plan at once", CALLERS);
    }

    launch_close(&run);
    buffer_forget_spares();
    return NULL;
}

/* On a busy machine the callers would often share a CPU, and take turns. So each is pinned to the next
 * allowed CPU. */
static void start_caller(pthread_t *thread, caller *self, int *last_cpu) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);

    cpu_set_t allowed, chosen;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        do
            *last_cpu = (*last_cpu + 1) % CPU_SETSIZE;
        while (!CPU_ISSET(*last_cpu, &allowed));
        CPU_ZERO(&chosen);
        CPU_SET(*last_cpu, &chosen);
        pthread_attr_setaffinity_np(&attributes, sizeof chosen, &chosen);
    }

    if (pthread_create(thread, &attributes, call_repeatedly, self) != 0)
        exit(failure("cannot start a thread"));
    pthread_attr_destroy(&attributes);
}

static bool run_callers(case_run *calls[CALLERS], tn_plan *plan) {
    caller callers[CALLERS];
    pthread_t threads[CALLERS];
    pthread_barrier_t start;
    atomic_uint arrived = 0;
    int cpu = sched_getcpu();

    pthread_barrier_init(&start, NULL, CALLERS);
    for (int i = 0; i < CALLERS; i++) {
        callers[i] = (caller){.call = calls[i],
                              .number = i,
                              .rounds = calls[0]->test.work > 0 ? 5 : 12,
                              .plan = plan,
                              .start = &start,
                              .arrived = &arrived};
        start_caller(&threads[i], &callers[i], &cpu);
    }

    bool passed = true;
    for (int i = 0; i < CALLERS; i++) {
        pthread_join(threads[i], NULL);
        if (callers[i].verdict.outcome == FAILED)
            passed = reject(&calls[0]->result, "%s", callers[i].verdict.message);
    }
    pthread_barrier_destroy(&start);
    return passed;
}

bool run_concurrently(case_run *current, tn_plan *plan) {
    test_case other_data = decoy_case(current->op->schema, &current->test, true);
    case_run *other = case_open(current->op, &other_data, current);
    bool passed = other && case_run_once(other, &plan, usual_style);
    if (passed && current->has_accepted && other->has_accepted)
        passed = run_callers((case_run *[]){current, other}, plan);
    case_close(other);
    return passed;
}
