/* What a file of known failures has meant for one backend. */
#ifndef CONFORMANCE_RUNNER_WAIVERS_H
#define CONFORMANCE_RUNNER_WAIVERS_H

#include "results.h"

/* Lists the patterns that have waived a failure, and those whose cases all passed. After a run of every case,
 * it warns of the others, which are probably mistyped. Then it resets their counts. */
void collect_waivers(known_failures *known, bool is_whole_run, backend_results *tested);

#endif
