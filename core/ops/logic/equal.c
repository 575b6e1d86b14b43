#include "comparison.h"

const op_type op_equal = {
    .schema = SCHEMA(.name = "equal", .summary = "a == b; false for NaN",
                     .dtypes = TN_DTYPES(TN_BOOL, TN_INTEGERS, TN_FLOATS), .inputs = binary_inputs,
                     .outputs = comparison_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_comparison,
};
