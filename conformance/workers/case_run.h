/* One case inside a worker: its data, what the reference made of it, and the steps that every scenario uses.
 */
#ifndef CONFORMANCE_WORKERS_CASE_RUN_H
#define CONFORMANCE_WORKERS_CASE_RUN_H

#include "conformance/library/checks.h"
#include "launch.h"

/* It points into itself. */
typedef struct case_run {
    const checked_op *op;
    test_case test;
    case_result result;
    tn_status expected_status;
    char expected_error[256];

    /* The last outputs that the judge accepted, which need not be judged again. */
    tn_tensor *accepted[TN_MAX_OUTPUTS];
    bool has_accepted;
} case_run;

/* Makes the data and runs the reference. `like` gives the reference, the subject and the verdict. NULL, after
 * settling the verdict, if the reference does not take the case. */
case_run *case_open(const checked_op *op, const test_case *test, const case_result *like);
void case_close(case_run *current);

/* Dense inputs for a case. */
tn_tensor *make_input(const checked_op *op, const test_case *test, uint32_t index);

/* Where elements share memory, the values become those that the layout can hold. */
void settle_input(const tn_tensor *input, const input_spec *spec);

/* Runs the reference again, for inputs that have changed. */
bool case_expect(case_run *current);

/* The same call with other data. Its attributes become their decoys: all, or only those that a plan may
 * change. */
test_case decoy_case(const tn_schema *schema, const test_case *test, bool same_plan);

/* The functions below return false once the verdict is settled: as failed, refused or skipped. */

/* Opens a launch, and prepares `*plan` if it is NULL. Close the launch whatever this returns. */
bool case_launch(case_run *current, launch_style style, launch *run, tn_plan **plan);

/* Its two steps. */
bool case_open_launch(case_run *current, launch_style style, launch *run);
bool case_prepare(const launch *run, tn_plan **plan);

/* The status and the outputs of a launch that has finished. */
bool case_judge(case_run *current, const launch *run);

/* A launch that is opened, run, judged and closed. */
bool case_run_once(case_run *current, tn_plan **plan, launch_style style);

/* Says in the verdict at which step a failure came. Returns `passed`. */
TN_PRINTF(3) bool at_step(const case_run *current, bool passed, const char *format, ...);

bool same_outputs(tn_tensor *const a[TN_MAX_OUTPUTS], tn_tensor *const b[TN_MAX_OUTPUTS]);
void make_outputs_like(tn_tensor *outputs[TN_MAX_OUTPUTS], tn_tensor *const like[TN_MAX_OUTPUTS]);
void free_tensors(tn_tensor **tensors, int count);

static const launch_style usual_style = {.guard_at_end = true, .poison = NAN_POISON};

#endif
