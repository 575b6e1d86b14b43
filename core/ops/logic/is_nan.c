#include "ops/resolve.h"

static tn_status resolve(tn_resolution *call) {
    output_like(call, TN_BOOL, call->inputs[0]);
    return TN_OK;
}

const op_type op_is_nan = {
    .schema = SCHEMA(.name = "is_nan", .summary = "True where x is NaN", .dtypes = TN_DTYPES(TN_FLOATS),
                     .inputs = TN_FIELDS(TN_FIELD(.name = "x", .summary = "any shape")),
                     .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "bool, of x's shape")),
                     .attrs = NO_FIELDS),
    .resolve = resolve,
};
