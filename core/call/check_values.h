/* Applying an operator's value_check before a run, for a kernel that does not check the values itself. */
#ifndef CORE_CALL_CHECK_VALUES_H
#define CORE_CALL_CHECK_VALUES_H

#include "plan.h"

/* On a device, this waits for the run's stream. */
tn_status check_values(const tn_plan *plan, const tn_call *run);

#endif
