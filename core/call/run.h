/* Running plans. Every small call passes through here, so everything rare is kept out of line. */
#ifndef CORE_CALL_RUN_H
#define CORE_CALL_RUN_H

#include "plan.h"

/* Runs a plan that was prepared for a call like `call`, of which only the data, byte offsets and run-time
 * attributes are read. `options` is this release's struct, or NULL. */
tn_status plan_run_tensors(const tn_plan *plan, const op_call *call, const tn_options *options);

#endif
