#include "history.h"

#include "conformance/io/program.h"

enum { RING_SIZE = 4096, SEARCH_SECONDS = 10 };

void history_add(case_history *earlier, const worker *process, const test_case *test) {
    if (!earlier->ring)
        earlier->ring = allocate(RING_SIZE * sizeof *earlier->ring);
    earlier->count = process->process ? process->cases_run : 0;
    if (earlier->count == 0)
        return;

    /* A partner lies in a suite that will be gone, and is a case of the history anyway. */
    test_case *kept = &earlier->ring[(earlier->count - 1) % RING_SIZE];
    *kept = *test;
    if (kept->scenario == INTERLEAVED)
        kept->scenario = PLAIN;
}

typedef struct search {
    worker *process;
    const case_history *earlier;
    const test_case *failing;
    double deadline;
} search;

/* `back` is 1 for the latest case. */
static const test_case *case_before(const case_history *earlier, int64_t back) {
    return &earlier->ring[(earlier->count - back) % RING_SIZE];
}

/* Whether the case fails in a fresh process, after `count` cases that start `back` cases ago. */
static bool fails_after(const search *job, int64_t back, int64_t count) {
    worker_stop(job->process);
    for (int64_t i = 0; i < count; i++)
        if (now_seconds() > job->deadline ||
            worker_check_case(job->process, case_before(job->earlier, back - i), (check_extras){0}).outcome ==
                FAILED)
            return false;
    return worker_check_case(job->process, job->failing, (check_extras){0}).outcome == FAILED;
}

history_cause find_cause(worker *process, const case_history *earlier, const test_case *failing) {
    search job = {process, earlier, failing, now_seconds() + SEARCH_SECONDS};
    int64_t kept = earlier->count < RING_SIZE ? earlier->count : RING_SIZE;

    /* Double the number of the latest cases until they bring the failure back. */
    int64_t too_few = 0, enough = 1;
    while (!fails_after(&job, enough, enough)) {
        if (enough == kept || now_seconds() > job.deadline)
            return (history_cause){0};
        too_few = enough;
        enough = 2 * enough < kept ? 2 * enough : kept;
    }

    while (enough - too_few > 1 && now_seconds() < job.deadline) {
        int64_t middle = (too_few + enough) / 2;
        if (fails_after(&job, middle, middle))
            enough = middle;
        else
            too_few = middle;
    }

    job.deadline = INFINITY;
    return (history_cause){case_before(earlier, enough), fails_after(&job, enough, 1) ? 1 : enough};
}
