#include "unary.h"

const op_type op_neg = {
    .schema = SCHEMA(.name = "neg", .summary = "The negation",
                     .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS, TN_COMPLEXES), .inputs = unary_inputs,
                     .outputs = unary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_unary,
};
