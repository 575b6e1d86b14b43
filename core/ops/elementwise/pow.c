/* pow. */
#include "ops/resolve.h"

static tn_status resolve(tn_resolution *call) {
    const tn_dtype *exponent_dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS);
    tn_dtype exponent = call->inputs[1]->dtype;
    if (!dtype_in(exponent, exponent_dtypes))
        return invalid("exponent is %s; it must be one of %s", tn_dtype_name(exponent),
                       dtypes_text(exponent_dtypes).chars);

    call->outputs[0].dtype = call->dtype;
    return broadcast(call->inputs[0], call->inputs[1], 0, &call->outputs[0]);
}

const op_type op_pow = {
    .schema =
        SCHEMA(.name = "pow", .summary = "x to a power; integers wrap", BROADCASTING,
               .dtypes = TN_DTYPES(TN_I32, TN_I64, TN_FLOATS),
               .inputs =
                   TN_FIELDS(TN_FIELD(.name = "x", .flags = TN_FIELD_IN_PLACE, .dtype_like = INPUT_BIT(1),
                                      .summary = "any shape"),
                             TN_FIELD(.name = "exponent", .flags = TN_FIELD_OWN_DTYPE | TN_FIELD_IN_PLACE,
                                      .summary = "integers or floats; the two broadcast")),
               .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "of x's dtype and their joint shape")),
               .attrs = NO_FIELDS),
    .resolve = resolve,
};
