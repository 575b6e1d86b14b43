/* Running a call through the plan cache. The typed functions and tn_run share this path. */
#ifndef CORE_CALL_CACHED_CALL_H
#define CORE_CALL_CACHED_CALL_H

#include "ops/op.h"

tn_status run_call(tn_context *context, op_call *call, const tn_options *options);

#endif
