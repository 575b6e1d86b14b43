#include "ops/resolve.h"
#include "product.h"

static tn_status resolve(tn_resolution *call) {
    TRY(require_dtype(call->inputs[1], "b", call->dtype, "a"));
    return resolve_product(call, call->dtype);
}

const op_type op_matmul = {
    .schema = SCHEMA(.name = "matmul", .summary = "Matrix products, as NumPy's matmul",
                     .dtypes = TN_DTYPES(TN_I32, TN_I64, TN_FLOATS), .inputs = TN_FIELDS(FACTORS),
                     .outputs = TN_FIELDS(
                         TN_FIELD(.name = "y", .summary = "[..., M, N]; the leading axes broadcast")),
                     .attrs = NO_FIELDS),
    .resolve = resolve,
};
