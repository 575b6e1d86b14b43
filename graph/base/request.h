/* A tn_request with room for its operands. */
#ifndef GRAPH_BASE_REQUEST_H
#define GRAPH_BASE_REQUEST_H

#include "fail.h"

/* One of Tenon's operators, with its attributes. */
typedef struct operation {
    const char *name;
    const tn_attr *attrs;
    uint32_t attr_count;
} operation;

/* It points into itself. */
typedef struct call_request {
    tn_request request;
    const tn_tensor *inputs[TN_MAX_INPUT_FIELDS], *outputs[TN_MAX_OUTPUTS];
    tn_tensor tensors[TN_MAX_INPUT_FIELDS + TN_MAX_OUTPUTS];
} call_request;

static inline void request_start(call_request *call, operation op) {
    call->request = (tn_request){.size = sizeof(tn_request),
                                 .op = op.name,
                                 .inputs = call->inputs,
                                 .outputs = call->outputs,
                                 .attrs = op.attrs,
                                 .attr_count = op.attr_count};
}

static inline void request_add_input(call_request *call, tn_tensor input) {
    uint32_t index = call->request.input_count++;
    call->tensors[index] = input;
    call->inputs[index] = &call->tensors[index];
}

static inline void request_skip_input(call_request *call) {
    call->inputs[call->request.input_count++] = NULL;
}

static inline void request_add_output(call_request *call, tn_tensor output) {
    uint32_t index = call->request.output_count++;
    call->tensors[TN_MAX_INPUT_FIELDS + index] = output;
    call->outputs[index] = &call->tensors[TN_MAX_INPUT_FIELDS + index];
}

#endif
