/* Catches leaks. A bounded pool or cache grows too, but then stops. So a step is repeated in ever longer
 * stretches, and the case passes as soon as one stretch shows no growth. */
#include "conformance/io/program.h"
#include "conformance/workers/usage.h"
#include "scenarios.h"

enum {
    LONGEST_STRETCH = 2048,
    MAX_REPEATS = 20000,
    MIN_REPEATS = 300,
    MAX_SECONDS = 5,
    MAX_BYTES = 1 << 30,
    MAX_DESCRIPTORS = 500,

    /* A device's memory also grows when another process takes some, such as another worker. That does not
       happen in so many stretches in a row. */
    MIN_DEVICE_STRETCHES = 7
};

typedef struct repetition {
    case_run *current;
    launch *run;
    tn_plan *plan;
    int64_t done;
} repetition;

typedef bool (*step_fn)(repetition *job);

/* Each run's result is compared, since a counter in the plan may wrap. */
static bool run_step(repetition *job) {
    return launch_run(job->run, job->plan) && case_compare(job->current, job->run);
}

static bool cycle_step(repetition *job) {
    tn_plan *plan;
    if (launch_prepare(job->run, &plan) != TN_OK)
        return reject(&job->current->result, "it no longer prepares the call: %s", tn_last_error());

    bool passed = launch_run(job->run, plan) && case_compare(job->current, job->run);
    tn_plan_destroy(plan);
    return passed;
}

static bool repeat(repetition *job, step_fn step, int64_t count, const char *event) {
    for (int64_t end = job->done + count; job->done < end; job->done++)
        if (!step(job))
            return at_step(job->current, false, "at %s number %" PRId64, event, job->done + 1);
    return true;
}

/* The first resource that has grown, or RESOURCE_COUNT. */
static resource first_grown(usage before, usage after) {
    resource kind = 0;
    while (kind < RESOURCE_COUNT && after.amounts[kind] <= before.amounts[kind])
        kind++;
    return kind;
}

static bool is_too_much(usage start, usage now, resource kind) {
    return now.amounts[kind] - start.amounts[kind] > (kind == DESCRIPTORS ? MAX_DESCRIPTORS : MAX_BYTES);
}

static bool watch(repetition *job, step_fn step, int64_t stretch, const char *event) {
    const backend_ref *subject = &job->current->result.subject;

    /* Warm up, so that what is allocated once does not count. */
    job->done = 0;
    if (!repeat(job, step, stretch / 4 + 2, event))
        return false;

    double began = now_seconds();
    usage start = measure_usage(subject), before = start;
    for (int grown = 1;; grown++, stretch = stretch < LONGEST_STRETCH ? 2 * stretch : stretch) {
        if (!repeat(job, step, stretch, event))
            return false;

        usage after = measure_usage(subject);
        resource kind = first_grown(before, after);
        if (kind == RESOURCE_COUNT)
            return true;

        /* A runtime's heap often creeps by less than a byte a step before it settles, so that gets more time.
         */
        double growth = (double)(after.amounts[kind] - before.amounts[kind]) / (double)stretch;
        double allowed_seconds = kind == HEAP && growth < 1 ? 4 * MAX_SECONDS : MAX_SECONDS;
        bool is_late = job->done >= MIN_REPEATS && now_seconds() - began > allowed_seconds;
        bool has_lasted = job->done >= MAX_REPEATS || is_late;
        bool may_be_foreign = kind == DEVICE_MEMORY && grown < MIN_DEVICE_STRETCHES;
        if (!may_be_foreign && (has_lasted || is_too_much(start, after, kind)))
            return reject(&job->current->result,
                          "it leaks: each %s takes %.4g more %s, and still did after %" PRId64 " of them",
                          event, growth, resource_unit(kind), job->done);
        before = after;
    }
}

bool run_measured(case_run *current, tn_plan *plan) {
    const test_case *test = &current->test;
    bool is_small = test->work < 5000;
    bool is_primary = test->dtype == primary_dtype(current->op->schema);

    /* The lengths of the first stretches. Where it is cheap they are long, so that a counter can wrap. */
    int64_t runs = is_small ? 24 : 6;
    int64_t cycles = runs;
    if (is_small && is_primary) {
        runs = 850;
        cycles = 220;
    }

    launch run;
    repetition job = {.current = current, .run = &run, .plan = plan};
    bool passed = case_launch(current, usual_style, &run, &plan);
    passed = passed && watch(&job, run_step, runs, "run");
    passed = passed && watch(&job, cycle_step, cycles, "cycle of prepare, run and release");
    launch_close(&run);
    return passed;
}
