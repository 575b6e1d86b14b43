#include "ops/resolve.h"
#include "scales.h"

static tn_dtype output_dtype(tn_value attribute, const tn_tensor *zero_point) {
    if (given(attribute))
        return (tn_dtype)attribute.u;
    return zero_point ? zero_point->dtype : TN_U8;
}

static tn_status resolve(tn_resolution *call) {
    const tn_tensor *scale = call->inputs[1], *zero = call->inputs[2];
    if (scale->dtype != call->dtype && scale->dtype != TN_F32)
        return invalid("y_scale is %s; it must be f32 or have x's dtype, %s", tn_dtype_name(scale->dtype),
                       tn_dtype_name(call->dtype));
    tn_dtype result = output_dtype(call->attrs[QUANTIZE_OUTPUT_DTYPE], zero);
    TRY(require_dtype(zero, "y_zero_point", result, "the output"));
    if (result != TN_I8 && result != TN_U8)
        return invalid("%s is %s; it must be i8 or u8", zero ? "y_zero_point" : "output_dtype",
                       tn_dtype_name(result));
    return resolve_scales(call, result);
}

const op_type op_quantize_linear = {
    .schema = SCHEMA(.name = "quantize_linear", .summary = "saturate(rint(x / y_scale) + y_zero_point)",
                     .dtypes = TN_DTYPES(TN_I32, TN_F16, TN_BF16, TN_F32),
                     .inputs = TN_FIELDS(TN_FIELD(.name = "x", .summary = "any shape"),
                                         TN_FIELD(.name = "y_scale",
                                                  .summary = "one element or a vector, f32 or of x's dtype"),
                                         TN_FIELD(.name = "y_zero_point", .flags = TN_FIELD_OPTIONAL,
                                                  .summary = "shaped like the scale, i8 or u8")),
                     .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "of the zero point's dtype")),
                     .attrs = TN_FIELDS(SCALE_ATTRS,
                                        TN_FIELD(.name = "output_dtype", OPTIONAL(TN_VALUE_DTYPE),
                                                 .summary = "i8 or u8; by default the zero point's, or u8"),
                                        TN_FIELD(.name = "saturate", DEFAULT(TN_VALUE_BOOL, i, 1),
                                                 .summary = "no effect: ONNX uses it for 8-bit floats"))),
    .param_count = 1,
    .resolve = resolve,
};
