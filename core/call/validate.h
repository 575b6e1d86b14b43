/* From a caller's request to a call that is checked and resolved, before any backend is asked. */
#ifndef CORE_VALIDATE_H
#define CORE_VALIDATE_H

#include "ops/op.h"

typedef struct checked_call {
    const op_type *op;
    resolution resolved;
    layout inputs[MAX_INPUTS], outputs[MAX_OUTPUTS];
    bool has_output[MAX_OUTPUTS];
    tn_device device;
    bool empty; /* Every output is. */
} checked_call;

/* Copies options of any age, or NULL, into today's struct. */
tn_status options_read(const tn_options *theirs, tn_options *ours);

/* Looks up the operator, and orders the attributes of the request and then of the options. */
tn_status request_read(const tn_request *request, const tn_options *options, op_call *call);

/* Checks inputs and attributes, and resolves the call. Outputs are not looked at. */
tn_status validate_inputs(tn_context *context, const op_call *call, checked_call *checked);

/* The same, and the outputs too. With `on`, the operands are taken to be on that device. */
tn_status validate(tn_context *context, const op_call *call, const tn_device *on, checked_call *checked);

/* Whether the elements of an input that decides a shape can be read here. */
tn_status check_host_input(const layout *host, const char *name);

/* The schema's field for an input, which for a variadic one is the last. */
const tn_field *input_field(const op_type *of, uint32_t index);

uint32_t field_count(const tn_field *const *fields);

/* Puts the operator's name before the message. */
static inline tn_status blame(const op_type *of, tn_status status) {
    return status == TN_OK ? TN_OK : fail(status, "%s: %s", of->schema.name, tn_last_error());
}

#endif
