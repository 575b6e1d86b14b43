#include "binary.h"

#include "ops/resolve.h"

const tn_field *const binary_inputs[] = {
    TN_FIELD(.name = "a", .flags = TN_FIELD_IN_PLACE, .summary = "any shape"),
    TN_FIELD(.name = "b", .flags = TN_FIELD_IN_PLACE, .summary = "of a's dtype; the two broadcast"),
    NULL,
};
const tn_field *const binary_outputs[] = {TN_FIELD(.name = "c", .summary = "of their dtype and joint shape"),
                                          NULL};

tn_status resolve_binary(tn_resolution *call) {
    TRY(require_dtype(call->inputs[1], "b", call->dtype, "a"));
    call->outputs[0].dtype = call->dtype;
    return broadcast(call->inputs[0], call->inputs[1], 0, &call->outputs[0]);
}
