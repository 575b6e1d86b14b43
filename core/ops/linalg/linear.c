#include "layer.h"
#include "ops/resolve.h"

static tn_status resolve(tn_resolution *call) {
    TRY(resolve_weights_dtype(call, "w", "x"));
    return resolve_layer(call, call->dtype);
}

const op_type op_linear = {
    .schema =
        SCHEMA_OF_VERSION(2, .name = "linear", .summary = "activation(x w + bias) + residual",
                          .dtypes = TN_DTYPES(TN_FLOATS), .inputs = TN_FIELDS(LAYER_FACTORS, LAYER_TERMS),
                          .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "[..., N], of x's dtype")),
                          .attrs = TN_FIELDS(&activation_attr)),
    .param_count = 1,
    .resolve = resolve,
};
