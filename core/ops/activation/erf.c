#include "ops/elementwise/unary.h"

const op_type op_erf = {
    .schema = SCHEMA(.name = "erf", .summary = "The error function", .dtypes = TN_DTYPES(TN_FLOATS),
                     .inputs = unary_inputs, .outputs = unary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_unary,
};
