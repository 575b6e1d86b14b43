/* Finding the declared precision that would explain a failure. */
#ifndef CONFORMANCE_RUNNER_HINT_H
#define CONFORMANCE_RUNNER_HINT_H

#include "diagnosis.h"

/* Looks for the tightest declaration under which the failing case passes, as it was generated and as it was
 * shrunk. A sample of the suite must pass too, or a fault could be taken for a lack of precision. `found`
 * starts as what explained the suite's last failure, or zeroed, and is zeroed if nothing explains this one.
 */
void find_hint(worker *process, const worker_list *suite, const test_case *original, const diagnosis *failed,
               tn_precision *found);

#endif
