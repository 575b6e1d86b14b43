/* A call of an operator, put together from words such as "x.npy", "min=0" and "max=@high.npy". */
#ifndef TOOL_INVOCATION_H
#define TOOL_INVOCATION_H

#include "conformance/io/program.h"

/* The struct owns its tensors, and points into itself. Begin with invocation_start, and end with
 * invocation_free. */
typedef struct invocation {
    tn_context *context;
    const tn_schema *schema;
    tn_request request;
    tn_tensor *inputs[TN_MAX_INPUTS], *outputs[TN_MAX_OUTPUTS];
    tn_attr attrs[TN_MAX_ATTRS];
    int64_t lists[TN_MAX_ATTRS][TN_MAX_LIST];
} invocation;

int invocation_start(invocation *call, tn_context *context, const char *op);
void invocation_free(invocation *call);

/* Takes one word, which must outlive the call. */
int invocation_add_word(invocation *call, const char *word);

/* Describes the first `count` outputs, without data. A count of 0 stands for the required outputs. */
int invocation_describe_outputs(invocation *call, uint32_t count);

/* Copies the inputs to a device, and allocates the outputs there. Without `with_data`, it only marks the
 * operands as being there. */
int invocation_move(invocation *call, tn_device device, bool with_data);

/* Replaces a tensor by a copy on a device, unless it is there already. */
int move_tensor(tn_context *context, tn_tensor **tensor, tn_device device);

#endif
