/* One run of a case on the backend under test, with every check but that of the values. */
#ifndef CONFORM_ATTEMPT_H
#define CONFORM_ATTEMPT_H

#include "judge.h"
#include "placed.h"

typedef struct attempt {
    const trial *on;
    placed inputs[CASE_INPUTS], outputs[MAX_OUTPUTS], workspace;
    const tn_tensor *input_views[CASE_INPUTS], *output_views[MAX_OUTPUTS];
    uint32_t input_count, output_count;
    int in_place; /* The input that is the first output, or -1. */
    void *stream;
    void (*before_run)(void *argument); /* Optional. Called when nothing is left to do but the run. */
    void *argument;
} attempt;

/* Lays out the trial's inputs, and outputs like its expected ones. Call attempt_close whatever this returns.
 */
tn_status attempt_open(attempt *to, const trial *on, bool guard_at_end, uint8_t poison);
void attempt_close(attempt *which);

tn_status attempt_prepare(const attempt *which, bool decoys, tn_plan **plan);

/* Runs a plan, with the case's run-time attributes or their decoys, and reads the results into `outputs`.
 * Returns false after rejecting. `*status` is what the run returned. */
bool attempt_run(attempt *which, const tn_plan *plan, bool decoys, tn_tensor *const outputs[MAX_OUTPUTS],
                 tn_status *status);

#endif
