#include "ops/elementwise/unary.h"

const op_type op_cos = {
    .schema = SCHEMA(.name = "cos", .summary = "The cosine of x radians", .dtypes = TN_DTYPES(TN_FLOATS),
                     .inputs = unary_inputs, .outputs = unary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_unary,
};
