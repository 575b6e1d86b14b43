/* The host fallback. To a device's plan, the fallback is just another kernel. That kernel runs a second plan,
 * on host copies of the operands. */
#ifndef CORE_CALL_FALLBACK_H
#define CORE_CALL_FALLBACK_H

#include "plan.h"

/* Makes a draft of the same call on the host. The device's draft must exist already, since `checked` is
 * changed. */
tn_status fallback_draft(runtime *shared, checked_call *checked, tn_plan **on_host);

/* Completes the device's draft, once a backend has accepted the host's. On success `on_device` holds a
 * reference to `on_host`. `refusals` has the reasons of the device's backends, for the warning. */
tn_status fallback_adopt(tn_plan *on_device, tn_plan *on_host, const char *refusals);

#endif
