#include "ops/elementwise/unary.h"
#include "ops/resolve.h"

static tn_status resolve(tn_resolution *call) {
    call->params[TN_LEAKY_RELU_ALPHA] = in_working_precision(call->attrs[0], call->dtype);
    return resolve_unary(call);
}

const op_type op_leaky_relu = {
    .schema = SCHEMA(.name = "leaky_relu", .summary = "alpha x where x is negative, else x",
                     .dtypes = TN_DTYPES(TN_FLOATS), .inputs = unary_inputs, .outputs = unary_outputs,
                     .attrs = TN_FIELDS(TN_FIELD(.name = "alpha", DEFAULT(TN_VALUE_F64, f, 0.01),
                                                 .summary = "the slope below 0"))),
    .param_count = 1,
    .resolve = resolve,
};
