/* Running one backend through its cases, and shrinking the failures. */
#ifndef CONFORMANCE_RUNNER_RUNNER_H
#define CONFORMANCE_RUNNER_RUNNER_H

#include "results.h"
#include "run_options.h"

/* The caller sets `target` and `required` in `tested`. This fails only if the test cannot begin, and not for
 * a failing case. */
int test_backend(run_options *options, backend_results *tested);

#endif
