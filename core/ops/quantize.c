/* quantize_linear and dequantize_linear. */
#include "op.h"

enum { AXIS, BLOCK_SIZE, OUTPUT_DTYPE };

static tn_status resolve_axis(resolution *call, tn_dtype result) {
    const tn_tensor *x = input(call, 0), *scale = input(call, 1), *zero = input(call, 2);
    int64_t axis = call->attrs[AXIS].i, count = tn_tensor_count(scale);
    if (call->attrs[BLOCK_SIZE].i != 0 || (scale->rank > 1 && count != 1))
        return invalid("block_size is %" PRId64 " and the scale is %s, but blocked quantisation is not "
                       "supported; give one scale, or a vector along an axis",
                       call->attrs[BLOCK_SIZE].i, SHAPE_OF(scale));
    if (zero && (count == 1 ? tn_tensor_count(zero) != 1 : !same_shape(zero, 1, scale->shape)))
        return invalid("the zero point is %s, but the scale is %s; they must have one shape", SHAPE_OF(zero),
                       SHAPE_OF(scale));
    if (count != 1) {
        TRY(normalise_axes(&axis, 1, x));
        if (x->shape[axis] != count)
            return invalid("the scale has %" PRId64 " elements, but axis %" PRId64 " of %s has %" PRId64,
                           count, axis, SHAPE_OF(x), x->shape[axis]);
    }
    call->params[TN_QUANTIZE_AXIS] = tn_i64(count == 1 ? -1 : axis);
    output_like(call, result, x);
    return TN_OK;
}

static tn_status resolve_quantize(resolution *call) {
    const tn_tensor *scale = input(call, 1), *zero = input(call, 2);
    if (scale->dtype != call->dtype && scale->dtype != TN_F32)
        return invalid("y_scale is %s; it must be f32 or have x's dtype, %s", tn_dtype_name(scale->dtype),
                       tn_dtype_name(call->dtype));
    tn_dtype result = given(call->attrs[OUTPUT_DTYPE]) ? (tn_dtype)call->attrs[OUTPUT_DTYPE].u
                      : zero                           ? zero->dtype
                                                       : TN_U8;
    TRY(require_dtype(zero, "y_zero_point", result, "the output"));
    if (result != TN_I8 && result != TN_U8)
        return invalid("%s is %s; it must be i8 or u8", zero ? "y_zero_point" : "output_dtype",
                       tn_dtype_name(result));
    return resolve_axis(call, result);
}

static tn_status resolve_dequantize(resolution *call) {
    tn_dtype result = input(call, 1)->dtype;
    if (!tn_dtype_is_float(result) || result == TN_F64)
        return invalid("x_scale is %s; it must be f16, bf16 or f32", tn_dtype_name(result));
    TRY(require_dtype(input(call, 2), "x_zero_point", call->dtype, "x"));
    return resolve_axis(call, result);
}

#define SHARED_ATTRS                                                                                         \
    FIELD(.name = "axis", DEFAULT(TN_VALUE_I64, i, 1),                                                       \
          .summary = "the one that a vector of scales runs along"),                                          \
        FIELD(.name = "block_size", DEFAULT(TN_VALUE_I64, i, 0),                                             \
              .summary = "only 0: blocked quantisation is not supported")

const op_type op_quantize_linear = {
    .schema = SCHEMA(.name = "quantize_linear", .summary = "saturate(rint(x / y_scale) + y_zero_point)",
                     .dtypes = TN_DTYPES(TN_I32, TN_F16, TN_BF16, TN_F32),
                     .inputs = FIELDS(
                         FIELD(.name = "x", .summary = "any shape"),
                         FIELD(.name = "y_scale", .summary = "one element or a vector, f32 or of x's dtype"),
                         FIELD(.name = "y_zero_point", .flags = TN_FIELD_OPTIONAL,
                               .summary = "shaped like the scale, i8 or u8")),
                     .outputs = FIELDS(FIELD(.name = "y", .summary = "of the zero point's dtype")),
                     .attrs = FIELDS(SHARED_ATTRS,
                                     FIELD(.name = "output_dtype", OPTIONAL(TN_VALUE_DTYPE),
                                           .summary = "i8 or u8; by default the zero point's, or u8"),
                                     FIELD(.name = "saturate", DEFAULT(TN_VALUE_BOOL, i, 1),
                                           .summary = "no effect: ONNX uses it for 8-bit floats"))),
    .param_count = 1,
    .resolve = resolve_quantize,
};

const op_type op_dequantize_linear = {
    .schema = SCHEMA(.name = "dequantize_linear", .summary = "(x - x_zero_point) * x_scale",
                     .dtypes = TN_DTYPES(TN_I8, TN_U8, TN_I32),
                     .inputs = FIELDS(
                         FIELD(.name = "x", .summary = "any shape"),
                         FIELD(.name = "x_scale", .summary = "one element or a vector, f16, bf16 or f32"),
                         FIELD(.name = "x_zero_point", .flags = TN_FIELD_OPTIONAL,
                               .summary = "shaped like the scale, of x's dtype")),
                     .outputs = FIELDS(FIELD(.name = "y", .summary = "of the scale's dtype")),
                     .attrs = FIELDS(SHARED_ATTRS)),
    .param_count = 1,
    .resolve = resolve_dequantize,
};

tn_status tn_quantize_linear(tn_context *context, const tn_tensor *x, const tn_tensor *scale,
                             const tn_tensor *zero_point, int64_t axis, const tn_tensor *y,
                             const tn_options *options) {
    op_call call = {
        .op = &op_quantize_linear,
        INPUTS(x, scale, zero_point),
        OUTPUTS(y),
        .attrs = {
            [AXIS] = tn_i64(axis), [OUTPUT_DTYPE] = is_readable(y) ? tn_dtype_value(y->dtype) : tn_none()}};
    return op_run(context, &call, options);
}

tn_status tn_dequantize_linear(tn_context *context, const tn_tensor *x, const tn_tensor *scale,
                               const tn_tensor *zero_point, int64_t axis, const tn_tensor *y,
                               const tn_options *options) {
    op_call call = {
        .op = &op_dequantize_linear, INPUTS(x, scale, zero_point), OUTPUTS(y), .attrs = {tn_i64(axis)}};
    return op_run(context, &call, options);
}
