#include "comparison.h"

const op_type op_less_or_equal = {
    .schema = SCHEMA(.name = "less_or_equal", .summary = "a <= b; false for NaN",
                     .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS), .inputs = binary_inputs,
                     .outputs = comparison_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_comparison,
};
