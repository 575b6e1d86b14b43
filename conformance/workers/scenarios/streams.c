/* Catches a kernel that ignores its stream, or keeps a run's arguments in the plan. Three runs of one plan
 * are pending at once: two on one stream, and one on another. */
#include "scenarios.h"

enum { RUNS = 3 };

/* All uploads come before any run starts, since an upload may wait for its stream. */
static bool run_pending(case_run *calls[RUNS], launch runs[RUNS], tn_plan *plan) {
    for (int i = 0; i < RUNS; i++) {
        launch_style style = {.guard_at_end = true, .poison = NAN_POISON, .stream = i % 2};
        if (!case_launch(calls[i], style, &runs[i], &plan) || !launch_load(&runs[i], plan))
            return false;
    }

    for (int i = 0; i < RUNS; i++)
        if (!launch_start(&runs[i], plan))
            return false;

    /* The second stream is read first, while the first may still be busy. */
    const int order[RUNS] = {1, 0, 2};
    for (int i = 0; i < RUNS; i++)
        if (!launch_finish(&runs[order[i]]) || !case_compare(calls[order[i]], &runs[order[i]]))
            return false;
    return true;
}

/* Whether a producer would copy the inputs exactly. */
static bool has_ordinary_values(const case_run *current) {
    for (int i = 0; i < TN_MAX_INPUT_FIELDS; i++) {
        const tn_tensor *input = current->result.inputs[i];
        for (int64_t part = 0; input && part < part_count(input); part++) {
            double value = get_part(input, part);
            if (!isfinite(value) || (value == 0 && signbit(value)) || input->dtype == TN_BOOL)
                return false;
        }
    }
    return true;
}

static bool run_after_producers(case_run *current, tn_plan *plan) {
    launch_style style = {.guard_at_end = true, .poison = OTHER_POISON, .has_producers = true};
    return !has_ordinary_values(current) ||
           at_step(current, case_run_once(current, &plan, style),
                   "with its inputs still being written by the backend's own kernels on the stream");
}

bool run_on_streams(case_run *current, tn_plan *plan) {
    test_case second = decoy_case(current->op->schema, &current->test, true), third = second;
    third.seed++;
    case_run *calls[RUNS] = {current, case_open(current->op, &second, current),
                             case_open(current->op, &third, current)};

    launch *runs = allocate(RUNS * sizeof *runs);
    bool passed = calls[1] && calls[2] &&
                  at_step(current, run_pending(calls, runs, plan),
                          "with three runs of the plan pending on two streams");

    for (int i = 0; i < RUNS; i++)
        launch_close(&runs[i]);
    release(runs);
    case_close(calls[1]);
    case_close(calls[2]);

    launch_style on_default = {.poison = OTHER_POISON, .stream = DEFAULT_STREAM};
    return passed && run_after_producers(current, plan) &&
           at_step(current, case_run_once(current, &plan, on_default), "on the default stream");
}
