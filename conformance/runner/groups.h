/* Deciding on which operators and dtypes a backend is tested. */
#ifndef CONFORMANCE_RUNNER_GROUPS_H
#define CONFORMANCE_RUNNER_GROUPS_H

#include "results.h"
#include "run_options.h"

/* Asks a worker about the backend, and fills in its `info` and its groups. It fails only on a bad line of a
 * call list. */
int choose_groups(const run_options *options, backend_results *tested);

/* Whether the run would test an operator and dtype, if the backend claimed them. */
bool would_test(const run_options *options, const char *op, tn_dtype dtype);

#endif
