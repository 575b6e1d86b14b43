#include "binary.h"

const op_type op_max = {
    .schema = SCHEMA(.name = "max", .summary = "The larger of a and b; NaN wins",
                     .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS), .inputs = binary_inputs,
                     .outputs = binary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_binary,
};
