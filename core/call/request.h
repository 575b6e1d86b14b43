/* Reading a caller's request and options, whose structs may be from any release. */
#ifndef CORE_CALL_REQUEST_H
#define CORE_CALL_REQUEST_H

#include "backend/registry.h"
#include "ops/op.h"

/* Copies the caller's options into this release's struct. NULL gives all zeros. */
tn_status options_read(const tn_options *theirs, tn_options *ours);

/* Looks up the operator, and puts the attributes in schema order: the request's, and then those of `options`,
 * which is this release's struct or NULL. */
tn_status request_read(registry *all, const tn_request *request, const tn_options *options, op_call *call);
tn_status request_read_without_outputs(registry *all, const tn_request *request, op_call *call);

#endif
