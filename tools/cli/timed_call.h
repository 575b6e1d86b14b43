/* The operands of a call that is to be timed, on one device and in the layouts that its text gives. */
#ifndef CLI_TIMED_CALL_H
#define CLI_TIMED_CALL_H

#include "conformance/data/geometry.h"
#include "conformance/io/program.h"

typedef struct timed_operand {
    tn_tensor view;
    tn_tensor *memory;
    tn_tensor *constant; /* The view as a constant, or NULL. */
} timed_operand;

/* The struct points into itself, and into its case. */
typedef struct timed_call {
    tn_context *context;
    tn_request request;
    tn_dtype dtype; /* The dtype that ranks the call. */
    call_outline outline;
    timed_operand operands[TN_MAX_INPUT_FIELDS + TN_MAX_OUTPUTS];
    const tn_tensor *inputs[TN_MAX_INPUT_FIELDS], *outputs[TN_MAX_OUTPUTS];
    tn_attr attrs[TN_MAX_ATTRS];
    const void *input_data[TN_MAX_INPUT_FIELDS];
    void *output_data[TN_MAX_OUTPUTS];
    tn_tensor *overwritten,
        *pristine; /* For a call in place: the input's memory, and a copy of its first contents. */
    int64_t bytes; /* Of all the operands' elements. */
} timed_call;

/* Call timed_call_close whatever this returns. */
int timed_call_open(timed_call *call, tn_context *context, const tn_schema *schema, const test_case *test,
                    tn_device device);
void timed_call_close(timed_call *call);

/* After exactly one run, checks the outputs against the reference. If they are wrong, tn_last_error says how.
 */
int timed_call_verify(const timed_call *call, const tn_plan *plan, bool *is_wrong);

#endif
