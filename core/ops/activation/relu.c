#include "ops/elementwise/unary.h"

const op_type op_relu = {
    .schema = SCHEMA(.name = "relu", .summary = "The larger of x and 0",
                     .dtypes = TN_DTYPES(TN_I8, TN_I32, TN_I64, TN_FLOATS), .inputs = unary_inputs,
                     .outputs = unary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_unary,
};
