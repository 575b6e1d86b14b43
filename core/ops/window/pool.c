/* max_pool and average_pool. */
#include "window.h"

const op_type op_max_pool = {
    .schema =
        SCHEMA(.name = "max_pool", .summary = "The maximum of each window; NaN wins",
               .layout = TN_LAYOUT_LIKE_INPUTS, .dtypes = TN_DTYPES(TN_I8, TN_U8, TN_FLOATS),
               .inputs = POOL_INPUTS, .outputs = POOL_OUTPUTS,
               .attrs = TN_FIELDS(POOL_ATTRS,
                                  TN_FIELD(.name = "storage_order", DEFAULT(TN_VALUE_BOOL, i, 0),
                                           .summary = "no effect: ONNX uses it for an output of indices"))),
    .param_count = 4,
    .resolve = resolve_pool,
};

enum { CEIL_MODE = WINDOW_ATTR_COUNT, COUNT_INCLUDE_PAD };

static tn_status resolve_average_pool(tn_resolution *call) {
    call->params[TN_AVERAGE_POOL_COUNT_PADS] = call->attrs[COUNT_INCLUDE_PAD];
    return resolve_pool(call);
}

const op_type op_average_pool = {
    .schema =
        SCHEMA(.name = "average_pool", .summary = "The mean of each window", .layout = TN_LAYOUT_LIKE_INPUTS,
               .dtypes = TN_DTYPES(TN_FLOATS), .inputs = POOL_INPUTS, .outputs = POOL_OUTPUTS,
               .attrs =
                   TN_FIELDS(POOL_ATTRS, TN_FIELD(.name = "count_include_pad", DEFAULT(TN_VALUE_BOOL, i, 0),
                                                  .summary = "whether the pads count, as zeros"))),
    .param_count = 5,
    .resolve = resolve_average_pool,
};
