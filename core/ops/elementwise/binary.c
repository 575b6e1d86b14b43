/* Arithmetic on two inputs that broadcast. div and pow have more to check, and files of their own. */
#include "binary.h"

#include "ops/resolve.h"

const tn_field *const binary_inputs[] = {
    TN_FIELD(.name = "a", .flags = TN_FIELD_SAME_DTYPE | TN_FIELD_IN_PLACE,
             .dtype_like = INPUT_BIT(0) | INPUT_BIT(1), .summary = "any shape"),
    TN_FIELD(.name = "b", .flags = TN_FIELD_SAME_DTYPE | TN_FIELD_IN_PLACE,
             .dtype_like = INPUT_BIT(0) | INPUT_BIT(1), .summary = "of a's dtype; the two broadcast"),
    NULL,
};
const tn_field *const binary_outputs[] = {TN_FIELD(.name = "c", .summary = "of their dtype and joint shape"),
                                          NULL};

tn_status resolve_binary(tn_resolution *call) {
    TRY(require_dtype(call->inputs[1], "b", call->dtype, "a"));
    call->outputs[0].dtype = call->dtype;
    return broadcast(call->inputs[0], call->inputs[1], 0, &call->outputs[0]);
}

const op_type op_add = {
    .schema = SCHEMA(.name = "add", .summary = "a + b; integers wrap", BROADCASTING,
                     .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS, TN_COMPLEXES), .inputs = binary_inputs,
                     .outputs = binary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_binary,
};

const op_type op_sub = {
    .schema = SCHEMA(.name = "sub", .summary = "a - b; integers wrap", BROADCASTING,
                     .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS, TN_COMPLEXES), .inputs = binary_inputs,
                     .outputs = binary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_binary,
};

const op_type op_mul = {
    .schema = SCHEMA(.name = "mul", .summary = "a * b; integers wrap", BROADCASTING,
                     .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS, TN_COMPLEXES), .inputs = binary_inputs,
                     .outputs = binary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_binary,
};

const op_type op_min = {
    .schema = SCHEMA(.name = "min", .summary = "The smaller of a and b; NaN wins", BROADCASTING,
                     .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS), .inputs = binary_inputs,
                     .outputs = binary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_binary,
};

const op_type op_max = {
    .schema = SCHEMA(.name = "max", .summary = "The larger of a and b; NaN wins", BROADCASTING,
                     .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS), .inputs = binary_inputs,
                     .outputs = binary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_binary,
};

const op_type op_atan2 = {
    .schema = SCHEMA(.name = "atan2", .summary = "The angle of the point (b, a), from -pi to pi",
                     BROADCASTING, .dtypes = TN_DTYPES(TN_FLOATS), .inputs = binary_inputs,
                     .outputs = binary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_binary,
};
