/* Recording and verifying a run. */
#ifndef CORE_CALL_OBSERVE_OBSERVER_H
#define CORE_CALL_OBSERVE_OBSERVER_H

#include "call/plan.h"

void record_run(const tn_plan *plan, const tn_call *run);

/* The reference is not checked against itself. */
bool should_verify(const tn_plan *plan);

typedef tn_status (*run_fn)(const tn_plan *plan, const tn_call *run);

/* Copies the inputs, calls `perform`, and compares the result with the reference's. `run_time_attrs` must
 * reproduce the run, so they include any seed that was drawn. */
tn_status run_and_verify(const tn_plan *plan, const tn_call *run, const tn_value *run_time_attrs,
                         run_fn perform);

#endif
