/* Building a tn_request, operand by operand. */
#ifndef GRAPH_BASE_REQUEST_H
#define GRAPH_BASE_REQUEST_H

#include "fail.h"

/* One of Tenon's operators, with its attributes. */
typedef struct operation {
    const char *name;
    const tn_attr *attrs;
    uint32_t attr_count;
} operation;

/* The request points into the builder, so a builder must not be copied. */
typedef struct request_builder {
    tn_request request;
    const tn_tensor *inputs[TN_MAX_INPUT_FIELDS], *outputs[TN_MAX_OUTPUTS];
    tn_tensor tensors[TN_MAX_INPUT_FIELDS + TN_MAX_OUTPUTS];
} request_builder;

static inline void request_start(request_builder *builder, operation op) {
    builder->request = (tn_request){.size = sizeof(tn_request),
                                    .op = op.name,
                                    .inputs = builder->inputs,
                                    .outputs = builder->outputs,
                                    .attrs = op.attrs,
                                    .attr_count = op.attr_count};
}

static inline void request_add_input(request_builder *builder, tn_tensor input) {
    uint32_t index = builder->request.input_count++;
    builder->tensors[index] = input;
    builder->inputs[index] = &builder->tensors[index];
}

static inline void request_skip_input(request_builder *builder) {
    builder->inputs[builder->request.input_count++] = NULL;
}

static inline void request_add_output(request_builder *builder, tn_tensor output) {
    uint32_t index = builder->request.output_count++;
    builder->tensors[TN_MAX_INPUT_FIELDS + index] = output;
    builder->outputs[index] = &builder->tensors[TN_MAX_INPUT_FIELDS + index];
}

#endif
