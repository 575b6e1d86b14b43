/* and, or and not. */
#include "ops/elementwise/binary.h"
#include "ops/elementwise/unary.h"

const op_type op_and = {
    .schema = SCHEMA(.name = "and", .summary = "True where both a and b are", BROADCASTING,
                     .dtypes = TN_DTYPES(TN_BOOL), .inputs = binary_inputs, .outputs = binary_outputs,
                     .attrs = NO_FIELDS),
    .resolve = resolve_binary,
};

const op_type op_or = {
    .schema =
        SCHEMA(.name = "or", .summary = "True where a or b is", BROADCASTING, .dtypes = TN_DTYPES(TN_BOOL),
               .inputs = binary_inputs, .outputs = binary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_binary,
};

const op_type op_not = {
    .schema =
        SCHEMA(.name = "not", .summary = "True where x is false", ELEMENTWISE, .dtypes = TN_DTYPES(TN_BOOL),
               .inputs = unary_inputs, .outputs = unary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_unary,
};
