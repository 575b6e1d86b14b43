#include "distribution.h"

#include "ops/resolve.h"

const tn_field *const softmax_inputs[] = {
    TN_FIELD(.name = "input", .flags = TN_FIELD_IN_PLACE, .summary = "rank 1 or more"), NULL};
const tn_field *const softmax_outputs[] = {TN_FIELD(.name = "output", .summary = "like the input"), NULL};
const tn_field *const softmax_attrs[] = {
    TN_FIELD(.name = "axis", DEFAULT(TN_VALUE_I64, i, -1), .summary = "that along which it sums"), NULL};

tn_status resolve_softmax(tn_resolution *call) {
    output_like(call, call->dtype, call->inputs[0]);
    return resolve_axis(call->attrs[0], call->inputs[0], &call->params[TN_SOFTMAX_AXIS]);
}
