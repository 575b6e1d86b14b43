/* Meeting a kernel's `alignment`. Prepare sees no address, so a run finds the operands that are misaligned,
 * and gives the kernel copies of them with the same strides. */
#ifndef CORE_CALL_REALIGN_H
#define CORE_CALL_REALIGN_H

#include "plan.h"

/* Runs the plan's kernel. A failure is reported as the kernel would report it. */
tn_status run_aligned(const tn_plan *plan, const tn_call *call);

/* As plan_bind_constants. A plan may remember where its constant is, so a misaligned one gets a copy that
 * lasts as long as the plan.
 */
tn_status bind_aligned_constants(tn_plan *plan);

#endif
