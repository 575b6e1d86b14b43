#include "ops/resolve.h"
#include "unary.h"

static tn_status resolve(tn_resolution *call) {
    output_like(call, tn_dtype_real(call->dtype), call->inputs[0]);
    return TN_OK;
}

const op_type op_abs = {
    .schema = SCHEMA(.name = "abs", .summary = "The magnitude",
                     .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS, TN_COMPLEXES), .inputs = unary_inputs,
                     .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "like x, but real")),
                     .attrs = NO_FIELDS),
    .resolve = resolve,
};
