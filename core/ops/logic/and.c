#include "ops/elementwise/binary.h"

const op_type op_and = {
    .schema = SCHEMA(.name = "and", .summary = "True where both a and b are", .dtypes = TN_DTYPES(TN_BOOL),
                     .inputs = binary_inputs, .outputs = binary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_binary,
};
