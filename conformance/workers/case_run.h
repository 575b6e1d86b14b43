/* One case inside a worker: its data, the reference's result, and the steps that every scenario uses. */
#ifndef CONFORMANCE_WORKERS_CASE_RUN_H
#define CONFORMANCE_WORKERS_CASE_RUN_H

#include "conformance/library/checks.h"
#include "launch.h"

/* The struct points into itself, so it must not be copied. */
typedef struct case_run {
    const checked_op *op;
    test_case test;
    case_result result;
    tn_status expected_status;
    char expected_error[256];

    /* The last outputs that passed. Equal outputs need not be compared with the reference again. */
    tn_tensor *accepted[TN_MAX_OUTPUTS];
    bool has_accepted;

    tn_precision assumed;      /* As in case_job. */
    bool depends_on_precision; /* A plan has said so, or the case has been refused. */
    bool stops_at_prepare;     /* The steps end, with the case unsettled, once a plan has been prepared. */
} case_run;

/* Makes the data and runs the reference. `like` gives the reference, the subject, the verdict and the
 * precision that is assumed. If the reference does not take the case, the verdict is settled and the result
 * is NULL. */
case_run *case_open(const checked_op *op, const test_case *test, const case_run *like);
void case_close(case_run *current);

/* A new dense tensor with the values of one input of a case. */
tn_tensor *make_input(const checked_op *op, const test_case *test, uint32_t index);

/* In some layouts elements share memory. This changes the values to those that such a layout will really
 * hold. */
void settle_input(const tn_tensor *input, const input_spec *spec);

/* Runs the reference again, for inputs that have changed. */
bool case_expect(case_run *current);

/* Makes the inputs again, with the factors exact in `bits`, or as they were first drawn if that is 0. */
bool case_make_exact(case_run *current, int32_t bits);

/* The same call with other data, and with its attributes changed to their decoys. With `same_plan`, only the
 * run-time attributes change. */
test_case decoy_case(const tn_schema *schema, const test_case *test, bool same_plan);

/* The functions below return false once the verdict is settled: as failed, refused or skipped. */

/* Opens a launch, and prepares `*plan` if it is NULL. Close the launch whatever this returns. */
bool case_launch(case_run *current, launch_style style, launch *run, tn_plan **plan);

/* The two steps of case_launch. */
bool case_open_launch(case_run *current, launch_style style, launch *run);
bool case_prepare(case_run *current, const launch *run, tn_plan **plan);

/* Compares the status and the outputs of a finished launch with the reference's. */
bool case_compare(case_run *current, const launch *run);

/* Opens, runs, compares and closes a launch. */
bool case_run_once(case_run *current, tn_plan **plan, launch_style style);

/* If `passed` is false, adds the scenario's step to the verdict. Returns `passed`. */
TN_PRINTF(3) bool at_step(const case_run *current, bool passed, const char *format, ...);

bool same_outputs(tn_tensor *const a[TN_MAX_OUTPUTS], tn_tensor *const b[TN_MAX_OUTPUTS]);
void make_outputs_like(tn_tensor *outputs[TN_MAX_OUTPUTS], tn_tensor *const like[TN_MAX_OUTPUTS]);
void free_tensors(tn_tensor **tensors, int count);

static const launch_style usual_style = {.guard_at_end = true, .poison = NAN_POISON};

#endif
