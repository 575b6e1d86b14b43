/* where. */
#include "ops/resolve.h"

enum { CONDITION, X, Y };

static tn_status resolve(tn_resolution *call) {
    const tn_tensor *condition = call->inputs[CONDITION];
    if (condition->dtype != TN_BOOL)
        return invalid("condition is %s; it must be bool", tn_dtype_name(condition->dtype));
    TRY(require_dtype(call->inputs[Y], "y", call->dtype, "x"));

    tn_output_shape joint;
    TRY(broadcast(call->inputs[X], call->inputs[Y], 0, &joint));
    tn_tensor values = tn_tensor_of(NULL, call->dtype, joint.rank, joint.shape);
    call->outputs[0].dtype = call->dtype;
    return blame("condition and the values", broadcast(condition, &values, 0, &call->outputs[0]));
}

const op_type op_where = {
    .schema =
        SCHEMA(.name = "where", .summary = "x where the condition holds, else y", BROADCASTING,
               .ranked_input = X, .dtypes = TN_DTYPES(TN_BOOL, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES),
               .inputs =
                   TN_FIELDS(TN_FIELD(.name = "condition", .flags = TN_FIELD_OWN_DTYPE | TN_FIELD_SAME_DTYPE,
                                      .summary = "bool"),
                             TN_FIELD(.name = "x", .flags = TN_FIELD_SAME_DTYPE | TN_FIELD_IN_PLACE,
                                      .dtype_like = INPUT_BIT(X) | INPUT_BIT(Y), .summary = "any shape"),
                             TN_FIELD(.name = "y", .flags = TN_FIELD_SAME_DTYPE | TN_FIELD_IN_PLACE,
                                      .dtype_like = INPUT_BIT(X) | INPUT_BIT(Y),
                                      .summary = "of x's dtype; all three broadcast")),
               .outputs =
                   TN_FIELDS(TN_FIELD(.name = "output", .summary = "of x's dtype and their joint shape")),
               .attrs = NO_FIELDS),
    .resolve = resolve,
};
