#include "unary.h"

const op_type op_log = {
    .schema = SCHEMA(.name = "log", .summary = "The natural logarithm", .dtypes = TN_DTYPES(TN_FLOATS),
                     .inputs = unary_inputs, .outputs = unary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_unary,
};
