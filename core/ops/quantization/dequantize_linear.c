#include "ops/resolve.h"
#include "scales.h"

static tn_status resolve(tn_resolution *call) {
    tn_dtype result = call->inputs[1]->dtype;
    if (!tn_dtype_is_float(result) || result == TN_F64)
        return invalid("x_scale is %s; it must be f16, bf16 or f32", tn_dtype_name(result));
    TRY(require_dtype(call->inputs[2], "x_zero_point", call->dtype, "x"));
    if (call->dtype == TN_I32 && call->inputs[2])
        call->version = 2; /* In version 1, the difference wraps in i32. */
    return resolve_scales(call, result);
}

const op_type op_dequantize_linear = {
    .schema = SCHEMA_OF_VERSION(
        2, .name = "dequantize_linear", .summary = "(x - x_zero_point) * x_scale",
        .dtypes = TN_DTYPES(TN_I8, TN_U8, TN_I32),
        .inputs =
            TN_FIELDS(TN_FIELD(.name = "x", .summary = "any shape"),
                      TN_FIELD(.name = "x_scale", .summary = "one element or a vector, f16, bf16 or f32"),
                      TN_FIELD(.name = "x_zero_point", .flags = TN_FIELD_OPTIONAL,
                               .summary = "shaped like the scale, of x's dtype")),
        .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "of the scale's dtype")),
        .attrs = TN_FIELDS(SCALE_ATTRS)),
    .param_count = 1,
    .resolve = resolve,
};
