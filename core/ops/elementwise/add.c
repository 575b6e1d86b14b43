#include "binary.h"

const op_type op_add = {
    .schema = SCHEMA(.name = "add", .summary = "a + b; integers wrap",
                     .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS, TN_COMPLEXES), .inputs = binary_inputs,
                     .outputs = binary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_binary,
};
