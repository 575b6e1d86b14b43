/* The host fallback. To a device's plan it is one more kernel, which runs a second plan on copies of the
 * operands. */
#ifndef CORE_CALL_FALLBACK_H
#define CORE_CALL_FALLBACK_H

#include "plan.h"

/* A draft of the same call on the host. It changes `checked`, from which the device's draft was made. */
tn_status fallback_draft(runtime *shared, checked_call *checked, tn_plan **on_host);

/* Completes the device's draft, once a backend has taken the host's. On success it holds a reference to that.
 * `refusals` are those of the device's backends, for the warning. */
tn_status fallback_adopt(tn_plan *on_device, tn_plan *on_host, const char *refusals);

#endif
