/* From a call as it was made to one that is checked and resolved, before any backend is asked. */
#ifndef CORE_CALL_VALIDATE_H
#define CORE_CALL_VALIDATE_H

#include "constant.h"
#include "ops/op.h"

/* A tn_resolution, and the arrays that it points to. */
typedef struct resolved_call {
    tn_resolution resolution; /* First, so that the `warn` callback finds the rest by a cast. */
    const tn_tensor *inputs[TN_MAX_INPUTS];
    tn_value attrs[TN_MAX_ATTRS], params[MAX_PARAMS];
    tn_output_shape outputs[TN_MAX_OUTPUTS];
    int64_t list[4 * TN_MAX_LIST];
    text warning;
} resolved_call;

/* The struct points into itself, and into the op_call that it was made from. */
typedef struct checked_call {
    const op_type *op;
    resolved_call resolved;
    checked_tensor inputs[TN_MAX_INPUTS], outputs[TN_MAX_OUTPUTS];
    constant *constants[TN_MAX_INPUTS]; /* NULL for an ordinary input, and for a host input. */
    bool has_output[TN_MAX_OUTPUTS];
    tn_device device;
    bool empty; /* Every output is empty. */
} checked_call;

/* Checks inputs and attributes, and resolves the call. Outputs are not looked at. */
tn_status validate_inputs(const runtime *shared, const op_call *call, checked_call *checked);

/* As validate_inputs, and checks the outputs too. With an `assumed` device, the operands are taken to be
 * there. */
tn_status validate(const runtime *shared, const op_call *call, const tn_device *assumed,
                   checked_call *checked);

/* Whether the elements of an input that decides a shape can be read here. */
tn_status check_host_input(const checked_tensor *host, const char *name);

#endif
