#include "comparison.h"

const op_type op_less = {
    .schema =
        SCHEMA(.name = "less", .summary = "a < b; false for NaN", .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS),
               .inputs = binary_inputs, .outputs = comparison_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_comparison,
};
