/* Reading a caller's request and options, which may be of any age. */
#ifndef CORE_CALL_REQUEST_H
#define CORE_CALL_REQUEST_H

#include "backend/registry.h"
#include "ops/op.h"

/* Copies options, or NULL, into today's struct. */
tn_status options_read(const tn_options *theirs, tn_options *ours);

/* Looks up the operator, and orders the attributes of the request and then of `options`, which is today's
 * struct or NULL. */
tn_status request_read(registry *all, const tn_request *request, const tn_options *options, op_call *call);
tn_status request_read_without_outputs(registry *all, const tn_request *request, op_call *call);

#endif
