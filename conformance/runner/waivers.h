/* What a file of known failures has meant for one backend. */
#ifndef CONFORMANCE_RUNNER_WAIVERS_H
#define CONFORMANCE_RUNNER_WAIVERS_H

#include "results.h"

/* Warns of patterns that look mistyped. */
void check_patterns(const known_failures *known, const backend_results *tested);

/* Lists the patterns that have waived a failure, and those whose cases all passed. Then resets their counts.
 */
void collect_waivers(known_failures *known, backend_results *tested);

#endif
