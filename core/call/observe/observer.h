/* Recording and verifying a run. */
#ifndef CORE_CALL_OBSERVE_OBSERVER_H
#define CORE_CALL_OBSERVE_OBSERVER_H

#include "call/plan.h"

void record_run(const tn_plan *plan, const tn_call *run);

/* The reference is not checked against itself. */
bool should_verify(const tn_plan *plan);

typedef tn_status (*run_fn)(const tn_plan *plan, const tn_call *run);

/* Copies the inputs, calls `perform`, and judges its result. `run_time_attrs` must repeat the run. */
tn_status run_and_verify(const tn_plan *plan, const tn_call *run, const tn_value *run_time_attrs,
                         run_fn perform);

#endif
