#include "distribution.h"

const op_type op_log_softmax = {
    .schema =
        SCHEMA(.name = "log_softmax", .summary = "The logarithm of softmax", .dtypes = TN_DTYPES(TN_FLOATS),
               .inputs = softmax_inputs, .outputs = softmax_outputs, .attrs = softmax_attrs),
    .param_count = 1,
    .resolve = resolve_softmax,
};
