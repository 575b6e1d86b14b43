#include "distribution.h"

const op_type op_softmax = {
    .schema = SCHEMA(.name = "softmax", .summary = "exp(x), divided by its sum along an axis",
                     .dtypes = TN_DTYPES(TN_FLOATS), .inputs = softmax_inputs, .outputs = softmax_outputs,
                     .attrs = softmax_attrs),
    .param_count = 1,
    .resolve = resolve_softmax,
};
