/* A probe: a plan that a backend has accepted, and whose constants are still open. Plans for any constants of
 * the same layouts are made from it, and share the kernel's preparation where that is safe. */
#ifndef CORE_CALL_PROBE_H
#define CORE_CALL_PROBE_H

#include "plan.h"

/* For a draft that a backend has accepted. Lets go of the draft's constants. */
void plan_become_probe(tn_plan *accepted);

/* `inputs` is in schema order, and only the constants among them are read. */
tn_status plan_from_probe(tn_plan *probe, const tn_tensor *const *inputs, tn_plan **plan);

/* As tn_plan_can_lend. */
bool plan_can_lend(const tn_plan *lender, const tn_plan *probe);

/* Makes `view` a plan that runs the probe on the lender's constants. It owns nothing, and must not be
 * released. */
void plan_borrow_constants(const tn_plan *probe, const tn_plan *lender, tn_plan *view);

#endif
