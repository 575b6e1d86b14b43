#include "ops/elementwise/unary.h"

const op_type op_tanh = {
    .schema = SCHEMA(.name = "tanh", .summary = "The hyperbolic tangent", .dtypes = TN_DTYPES(TN_FLOATS),
                     .inputs = unary_inputs, .outputs = unary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_unary,
};
