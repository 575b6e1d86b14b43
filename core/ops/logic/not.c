#include "ops/elementwise/unary.h"

const op_type op_not = {
    .schema = SCHEMA(.name = "not", .summary = "True where x is false", .dtypes = TN_DTYPES(TN_BOOL),
                     .inputs = unary_inputs, .outputs = unary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_unary,
};
