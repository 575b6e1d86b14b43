#include "unary.h"

const op_type op_sqrt = {
    .schema = SCHEMA(.name = "sqrt", .summary = "The square root", .dtypes = TN_DTYPES(TN_FLOATS),
                     .inputs = unary_inputs, .outputs = unary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_unary,
};
