/* One run of a case on the backend under test, with every check but that of the values. */
#ifndef CONFORM_LAUNCH_H
#define CONFORM_LAUNCH_H

#include "buffer.h"
#include "check/judge.h"

typedef struct launch {
    const case_result *result;
    buffer inputs[CASE_INPUTS], outputs[MAX_OUTPUTS], workspace;
    const tn_tensor *input_views[CASE_INPUTS], *output_views[MAX_OUTPUTS];
    uint32_t input_count, output_count;
    int in_place; /* The input that is the first output, or -1. */
    void *stream;
    void (*before_run)(void *argument); /* Optional. Called when nothing is left to do but the run. */
    void *argument;
} launch;

/* Lays out the case's inputs, and outputs like its expected ones. Call launch_close whatever this returns.
 */
tn_status launch_open(launch *run, const case_result *result, bool guard_at_end, uint8_t poison);
void launch_close(launch *run);

tn_status launch_prepare(const launch *run, bool decoys, tn_plan **plan);

/* Runs a plan, with the case's run-time attributes or their decoys, and reads the results into `outputs`.
 * Returns false after rejecting. `*status` is what the run returned. */
bool launch_run(launch *run, const tn_plan *plan, bool decoys, tn_tensor *const outputs[MAX_OUTPUTS],
                tn_status *status);

#endif
