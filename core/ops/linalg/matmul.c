#include "ops/resolve.h"
#include "product.h"

static tn_status resolve(tn_resolution *call) {
    TRY(resolve_weights_dtype(call, "b", "a"));
    return resolve_product(call, call->dtype);
}

const op_type op_matmul = {
    .schema = SCHEMA_OF_VERSION(
        2, .name = "matmul", .summary = "Matrix products, as NumPy's matmul",
        .dtypes = TN_DTYPES(TN_I32, TN_I64, TN_FLOATS), .inputs = TN_FIELDS(FACTORS),
        .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "[..., M, N]; the leading axes broadcast")),
        .attrs = NO_FIELDS),
    .resolve = resolve,
};
