#include "diagnosis.h"

#include "conformance/workers/shrink.h"

enum { SHRINK_SECONDS = 4, RETRIES = 3, COUNTING_SECONDS = 2 };

static verdict retry(worker *process, const test_case *test, check_extras extras) {
    worker_stop(process);
    return worker_check_case(process, test, extras);
}

/* A hang and a leak cost seconds each time, so they are retried once. */
static bool is_slow(const diagnosis *failed) {
    return failed->verdict.hung || failed->test.scenario == MEASURED;
}

static void describe_cause(worker *process, diagnosis *failed) {
    const test_case *first = failed->cause.first;
    if (!first) {
        APPEND(failed->history.text,
               "it passes alone in a fresh process, so it depends on earlier cases, or on timing");
        return;
    }

    APPEND(failed->history.text, "it passes alone in a fresh process, so it depends on earlier cases: ");
    if (failed->cause.count > 1)
        APPEND(failed->history.text, "on the last %" PRId64 ", which start with ", failed->cause.count);
    else
        APPEND(failed->history.text, "it fails after ");
    APPEND(failed->history.text, "%s.%s/%u (%s)", first->op, tn_dtype_name(first->dtype), first->number,
           worker_describe(process, first).message);
}

static void retry_alone(worker *process, const case_history *earlier, diagnosis *failed) {
    int max_tries = is_slow(failed) ? 1 : RETRIES;
    int tries = 0;
    for (; tries < max_tries && !failed->fails_alone; tries++)
        failed->fails_alone = retry(process, &failed->test, (check_extras){0}).outcome == FAILED;
    failed->needs_history = !failed->fails_alone && earlier->count > 0;

    if (failed->needs_history) {
        if (!is_slow(failed))
            failed->cause = find_cause(process, earlier, &failed->test);
        describe_cause(process, failed);
    } else if (failed->fails_alone && tries == 1) {
        APPEND(failed->history.text,
               "it also fails alone in a fresh process, so it does not depend on earlier cases");
    } else {
        APPEND(failed->history.text, "it fails only some of the time in a fresh process, so look for a race");
    }
}

/* Runs what the replay command does, a few times. A failure that comes and goes gets more tries. */
static void count_repeats(worker *process, diagnosis *failed) {
    enum { MIN_TRIES = 5, MAX_TRIES = 20 };
    double deadline = now_seconds() + COUNTING_SECONDS;
    int tries = 0, failures = 0;
    for (; tries < (failures == tries ? MIN_TRIES : MAX_TRIES) && (tries == 0 || now_seconds() < deadline);
         tries++) {
        worker_stop(process);
        if (failed->cause.first)
            worker_check_case(process, failed->cause.first, (check_extras){0});
        failures += worker_check_case(process, &failed->test, (check_extras){0}).outcome == FAILED;
    }

    APPEND(failed->repeats.text, "the replay has failed in %d of %d fresh process%s", failures, tries,
           tries == 1 ? "" : "es");
    if (failures > 0 && failures < tries && !failed->needs_history)
        failed->history = (words){"it fails only some of the time in a fresh process, so look for a race"};
}

/* Greedily takes any step after which the case still fails, until no step is left or the time is up. */
static void shrink(worker *process, diagnosis *failed) {
    double deadline = now_seconds() + SHRINK_SECONDS;
    diagnosis *before = allocate(sizeof *before);
    *before = *failed;

    for (int step = 0, idle = 0;
         idle < SHRINK_STEPS && failed->path.length < MAX_SHRINKS && now_seconds() < deadline;) {
        test_case smaller = failed->test;
        verdict again = {0};
        if (shrink_case(&smaller, step))
            again = worker_check_case(process, &smaller, (check_extras){0});

        if (again.outcome == FAILED && again.hung == failed->verdict.hung && !process->broke_loading) {
            failed->test = smaller;
            failed->verdict = again;
            failed->path.steps[failed->path.length++] = (uint8_t)step;
            idle = 0;
        } else {
            step = (step + 1) % SHRINK_STEPS;
            idle++;
        }
    }

    /* A step that passes leaves the worker running, so the result may depend on history. Try it alone once
     * more. */
    if (failed->path.length > before->path.length &&
        retry(process, &failed->test, (check_extras){0}).outcome != FAILED)
        *failed = *before;
    release(before);
}

static void find_inputs(worker *process, diagnosis *failed) {
    if (!failed->verdict.element[0])
        return;
    verdict again = retry(process, &failed->test, (check_extras){.wants_inputs = true});
    if (again.outcome == FAILED && again.element[0])
        failed->verdict = again;
}

/* A vendor's reference is a plugin's code too, and runs in the same process as the kernel. If the case fails
 * on the reference alone, the report says so. */
static void blame_reference_if_at_fault(worker *process, diagnosis *failed) {
    verdict alone = failed->verdict;
    if (!process->on_reference) {
        process->on_reference = true;
        alone = retry(process, &failed->test, (check_extras){0});
        process->on_reference = false;
    }

    if (alone.outcome != FAILED)
        return;
    failed->verdict = alone;
    failed->verdict.message[0] = '\0';
    APPEND(failed->verdict.message, "the operator's own reference is at fault: %s", alone.message);
}

void diagnose(worker *process, const case_history *earlier, bool may_shrink, diagnosis *failed) {
    double limit = process->seconds;

    /* Each retry of a hang costs the whole time limit, so the limit is lowered meanwhile. */
    if (failed->verdict.hung)
        process->seconds = fmin(limit, 1);

    retry_alone(process, earlier, failed);
    if (failed->fails_alone && may_shrink && failed->test.scenario != MEASURED &&
        failed->test.scenario != CROWDED)
        shrink(process, failed);
    if (!is_slow(failed) && (!failed->needs_history || failed->cause.count == 1))
        count_repeats(process, failed);
    process->seconds = limit;

    if (failed->fails_alone)
        find_inputs(process, failed);
    if (strchr(failed->test.op, '.'))
        blame_reference_if_at_fault(process, failed);
}
