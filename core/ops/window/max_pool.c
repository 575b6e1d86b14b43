#include "window.h"

const op_type op_max_pool = {
    .schema =
        SCHEMA(.name = "max_pool", .summary = "The maximum of each window; NaN wins",
               .dtypes = TN_DTYPES(TN_I8, TN_U8, TN_FLOATS), .inputs = POOL_INPUTS, .outputs = POOL_OUTPUTS,
               .attrs = TN_FIELDS(POOL_ATTRS,
                                  TN_FIELD(.name = "storage_order", DEFAULT(TN_VALUE_BOOL, i, 0),
                                           .summary = "no effect: ONNX uses it for an output of indices"))),
    .param_count = 4,
    .resolve = resolve_pool,
};
