#include "binary.h"

const op_type op_div = {
    .schema = SCHEMA(.name = "div", .summary = "a / b; integers truncate, and give 0 where b is 0",
                     .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS), .inputs = binary_inputs,
                     .outputs = binary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_binary,
};
