/* A call of the IR, as the core and the backends get it. */
#ifndef GRAPH_IR_CALL_FORMS_H
#define GRAPH_IR_CALL_FORMS_H

#include "node.h"

/* The weight that a kernel would get as a constant for this input, or NULL. A slice or a broadcast of a
 * weight is not a constant. */
const struct weight *constant_behind(const node *input);

/* With row-major inputs, no constants and no outputs. Only the host inputs have their elements. */
call_form form_of_inputs(trace *tracer, operation op, node_list inputs);

/* With row-major operands. */
sourced_call form_of_call(trace *tracer, const node *call_node);

/* A request on row-major tensors of the traced sizes. It points into the struct. */
typedef struct traced_request {
    tn_request request;
    const tn_tensor *inputs[TN_MAX_INPUT_FIELDS], *outputs[TN_MAX_OUTPUTS];
    tn_tensor tensors[TN_MAX_INPUT_FIELDS + TN_MAX_OUTPUTS];
    tensor_axes axes[TN_MAX_INPUT_FIELDS + TN_MAX_OUTPUTS];
} traced_request;

/* Only folded operands have data. */
void describe_traced(operation op, node_list inputs, node_list outputs, traced_request *described);

#endif
