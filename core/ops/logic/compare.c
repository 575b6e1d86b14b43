/* The comparisons, and is_nan. */
#include "ops/elementwise/binary.h"
#include "ops/resolve.h"

static const tn_field *const comparison_outputs[] = {
    TN_FIELD(.name = "c", .summary = "bool, of their joint shape"), NULL};

static tn_status resolve_comparison(tn_resolution *call) {
    TRY(resolve_binary(call));
    call->outputs[0].dtype = TN_BOOL;
    return TN_OK;
}

const op_type op_equal = {
    .schema = SCHEMA(.name = "equal", .summary = "a == b; false for NaN", BROADCASTING,
                     .dtypes = TN_DTYPES(TN_BOOL, TN_INTEGERS, TN_FLOATS), .inputs = binary_inputs,
                     .outputs = comparison_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_comparison,
};

const op_type op_less = {
    .schema = SCHEMA(.name = "less", .summary = "a < b; false for NaN", BROADCASTING,
                     .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS), .inputs = binary_inputs,
                     .outputs = comparison_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_comparison,
};

const op_type op_less_or_equal = {
    .schema = SCHEMA(.name = "less_or_equal", .summary = "a <= b; false for NaN", BROADCASTING,
                     .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS), .inputs = binary_inputs,
                     .outputs = comparison_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_comparison,
};

const op_type op_greater = {
    .schema = SCHEMA(.name = "greater", .summary = "a > b; false for NaN", BROADCASTING,
                     .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS), .inputs = binary_inputs,
                     .outputs = comparison_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_comparison,
};

const op_type op_greater_or_equal = {
    .schema = SCHEMA(.name = "greater_or_equal", .summary = "a >= b; false for NaN", BROADCASTING,
                     .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS), .inputs = binary_inputs,
                     .outputs = comparison_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_comparison,
};

static tn_status resolve_is_nan(tn_resolution *call) {
    output_like(call, TN_BOOL, call->inputs[0]);
    return TN_OK;
}

const op_type op_is_nan = {
    .schema = SCHEMA(.name = "is_nan", .summary = "True where x is NaN", ELEMENTWISE,
                     .dtypes = TN_DTYPES(TN_FLOATS),
                     .inputs = TN_FIELDS(TN_FIELD(.name = "x", .summary = "any shape")),
                     .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "bool, of x's shape")),
                     .attrs = NO_FIELDS),
    .resolve = resolve_is_nan,
};
