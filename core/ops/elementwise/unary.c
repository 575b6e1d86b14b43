/* The functions of one element. */
#include "unary.h"

#include "ops/resolve.h"

const tn_field *const unary_inputs[] = {
    TN_FIELD(.name = "x", .flags = TN_FIELD_IN_PLACE, .summary = "any shape"), NULL};
const tn_field *const unary_outputs[] = {TN_FIELD(.name = "y", .summary = "like x"), NULL};

tn_status resolve_unary(tn_resolution *call) {
    tn_output_like(&call->outputs[0], call->inputs[0]);
    return TN_OK;
}

const op_type op_neg = {
    .schema = SCHEMA(.name = "neg", .summary = "The negation", ELEMENTWISE,
                     .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS, TN_COMPLEXES), .inputs = unary_inputs,
                     .outputs = unary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_unary,
};

static tn_status resolve_abs(tn_resolution *call) {
    output_like(call, tn_dtype_real(call->dtype), call->inputs[0]);
    return TN_OK;
}

const op_type op_abs = {
    .schema = SCHEMA(.name = "abs", .summary = "The magnitude", ELEMENTWISE,
                     .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS, TN_COMPLEXES), .inputs = unary_inputs,
                     .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "like x, but real")),
                     .attrs = NO_FIELDS),
    .resolve = resolve_abs,
};

const op_type op_sqrt = {
    .schema =
        SCHEMA(.name = "sqrt", .summary = "The square root", ELEMENTWISE, .dtypes = TN_DTYPES(TN_FLOATS),
               .inputs = unary_inputs, .outputs = unary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_unary,
};

const op_type op_exp = {
    .schema =
        SCHEMA(.name = "exp", .summary = "e to the power x", ELEMENTWISE, .dtypes = TN_DTYPES(TN_FLOATS),
               .inputs = unary_inputs, .outputs = unary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_unary,
};

const op_type op_log = {
    .schema =
        SCHEMA(.name = "log", .summary = "The natural logarithm", ELEMENTWISE, .dtypes = TN_DTYPES(TN_FLOATS),
               .inputs = unary_inputs, .outputs = unary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_unary,
};

const op_type op_sin = {
    .schema =
        SCHEMA(.name = "sin", .summary = "The sine of x radians", ELEMENTWISE, .dtypes = TN_DTYPES(TN_FLOATS),
               .inputs = unary_inputs, .outputs = unary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_unary,
};

const op_type op_cos = {
    .schema = SCHEMA(.name = "cos", .summary = "The cosine of x radians", ELEMENTWISE,
                     .dtypes = TN_DTYPES(TN_FLOATS), .inputs = unary_inputs, .outputs = unary_outputs,
                     .attrs = NO_FIELDS),
    .resolve = resolve_unary,
};

const op_type op_erf = {
    .schema =
        SCHEMA(.name = "erf", .summary = "The error function", ELEMENTWISE, .dtypes = TN_DTYPES(TN_FLOATS),
               .inputs = unary_inputs, .outputs = unary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_unary,
};

const op_type op_floor = {
    .schema = SCHEMA(.name = "floor", .summary = "Rounds down to a whole number", ELEMENTWISE,
                     .dtypes = TN_DTYPES(TN_FLOATS), .inputs = unary_inputs, .outputs = unary_outputs,
                     .attrs = NO_FIELDS),
    .resolve = resolve_unary,
};

const op_type op_ceil = {
    .schema = SCHEMA(.name = "ceil", .summary = "Rounds up to a whole number", ELEMENTWISE,
                     .dtypes = TN_DTYPES(TN_FLOATS), .inputs = unary_inputs, .outputs = unary_outputs,
                     .attrs = NO_FIELDS),
    .resolve = resolve_unary,
};

const op_type op_round = {
    .schema = SCHEMA(.name = "round", .summary = "Rounds to the nearest whole number, with ties to even",
                     ELEMENTWISE, .dtypes = TN_DTYPES(TN_FLOATS), .inputs = unary_inputs,
                     .outputs = unary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_unary,
};
