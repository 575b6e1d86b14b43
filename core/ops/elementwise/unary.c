#include "unary.h"

const tn_field *const unary_inputs[] = {
    TN_FIELD(.name = "x", .flags = TN_FIELD_IN_PLACE, .summary = "any shape"), NULL};
const tn_field *const unary_outputs[] = {TN_FIELD(.name = "y", .summary = "like x"), NULL};

tn_status resolve_unary(tn_resolution *call) {
    tn_output_like(&call->outputs[0], call->inputs[0]);
    return TN_OK;
}
