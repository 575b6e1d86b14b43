/* The scenarios: what is done with a case after its plain run has passed. Each returns false once the verdict
 * is settled. */
#ifndef CONFORMANCE_WORKERS_SCENARIOS_SCENARIOS_H
#define CONFORMANCE_WORKERS_SCENARIOS_SCENARIOS_H

#include "conformance/workers/case_run.h"
#include "conformance/workers/contexts.h"

/* Unlike the others, this comes before the plain run, and prepares that run's plan. */
bool run_after_decoys(case_run *current, tn_plan **plan);

/* A case with constants gets this in place of the plain run. */
bool run_with_constants(case_run *current);

bool run_concurrently(case_run *current, tn_plan *plan);
bool run_reused(case_run *current, tn_plan *plan);
bool run_interleaved(case_run *current, tn_plan *plan, const test_case *partner, const context_set *contexts);
bool run_in_crowd(case_run *current, tn_plan *plan);
bool run_measured(case_run *current, tn_plan *plan);
bool run_on_streams(case_run *current, tn_plan *plan);
bool run_replayed(case_run *current, tn_plan *plan);

#endif
