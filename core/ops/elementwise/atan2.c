#include "binary.h"

const op_type op_atan2 = {
    .schema = SCHEMA(.name = "atan2", .summary = "The angle of the point (b, a), from -pi to pi",
                     .dtypes = TN_DTYPES(TN_FLOATS), .inputs = binary_inputs, .outputs = binary_outputs,
                     .attrs = NO_FIELDS),
    .resolve = resolve_binary,
};
