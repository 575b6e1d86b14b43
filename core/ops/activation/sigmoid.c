#include "ops/elementwise/unary.h"

const op_type op_sigmoid = {
    .schema = SCHEMA(.name = "sigmoid", .summary = "1 / (1 + exp(-x))", .dtypes = TN_DTYPES(TN_FLOATS),
                     .inputs = unary_inputs, .outputs = unary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_unary,
};
