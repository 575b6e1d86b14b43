#include "unary.h"

const op_type op_exp = {
    .schema = SCHEMA(.name = "exp", .summary = "e to the power x", .dtypes = TN_DTYPES(TN_FLOATS),
                     .inputs = unary_inputs, .outputs = unary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_unary,
};
