#include "ops/elementwise/unary.h"

const op_type op_sin = {
    .schema = SCHEMA(.name = "sin", .summary = "The sine of x radians", .dtypes = TN_DTYPES(TN_FLOATS),
                     .inputs = unary_inputs, .outputs = unary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_unary,
};
