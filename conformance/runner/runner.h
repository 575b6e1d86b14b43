/* Running one backend through its cases, and shrinking the failures. */
#ifndef CONFORMANCE_RUNNER_RUNNER_H
#define CONFORMANCE_RUNNER_RUNNER_H

#include "results.h"
#include "run_options.h"

/* `tested` has its target, and whether that is required. It fails only if the test cannot begin. */
int test_backend(run_options *options, backend_results *tested);

#endif
