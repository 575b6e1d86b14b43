#include "ops/elementwise/binary.h"

const op_type op_or = {
    .schema = SCHEMA(.name = "or", .summary = "True where a or b is", .dtypes = TN_DTYPES(TN_BOOL),
                     .inputs = binary_inputs, .outputs = binary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_binary,
};
