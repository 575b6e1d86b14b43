/* softmax and log_softmax. */
#include "ops/op.h"
#include "ops/resolve.h"

static const tn_field *const softmax_inputs[] = {
    TN_FIELD(.name = "input", .flags = TN_FIELD_IN_PLACE, .summary = "rank 1 or more"), NULL};
static const tn_field *const softmax_outputs[] = {TN_FIELD(.name = "output", .summary = "like the input"),
                                                  NULL};
static const tn_field *const softmax_attrs[] = {
    TN_FIELD(.name = "axis", DEFAULT(TN_VALUE_I64, i, -1), .summary = "that along which it sums"), NULL};

static tn_status resolve_softmax(tn_resolution *call) {
    output_like(call, call->dtype, call->inputs[0]);
    return resolve_axis(call->attrs[0], call->inputs[0], &call->params[TN_SOFTMAX_AXIS]);
}

const op_type op_softmax = {
    .schema = SCHEMA(.name = "softmax", .summary = "exp(x), divided by its sum along an axis",
                     .shape_rule = TN_SHAPE_OF_FIRST, .dtypes = TN_DTYPES(TN_FLOATS),
                     .inputs = softmax_inputs, .outputs = softmax_outputs, .attrs = softmax_attrs),
    .param_count = 1,
    .resolve = resolve_softmax,
};

const op_type op_log_softmax = {
    .schema = SCHEMA(.name = "log_softmax", .summary = "The logarithm of softmax",
                     .shape_rule = TN_SHAPE_OF_FIRST, .dtypes = TN_DTYPES(TN_FLOATS),
                     .inputs = softmax_inputs, .outputs = softmax_outputs, .attrs = softmax_attrs),
    .param_count = 1,
    .resolve = resolve_softmax,
};
