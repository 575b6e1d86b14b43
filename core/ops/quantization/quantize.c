/* quantize_linear, dequantize_linear and dynamic_quantize_linear. */
#include "ops/op.h"
#include "ops/resolve.h"

enum { QUANTIZE_AXIS, QUANTIZE_BLOCK_SIZE, QUANTIZE_OUTPUT_DTYPE };

#define SCALE_ATTRS                                                                                          \
    TN_FIELD(.name = "axis", DEFAULT(TN_VALUE_I64, i, 1),                                                    \
             .summary = "the one that a vector of scales runs along"),                                       \
        TN_FIELD(.name = "block_size", DEFAULT(TN_VALUE_I64, i, 0),                                          \
                 .summary = "only 0: blocked quantisation is not supported")

static tn_status check_zero_point(const tn_tensor *zero, const tn_tensor *scale) {
    if (!zero || same_shape(zero, scale->rank, scale->shape))
        return TN_OK;
    if (tn_tensor_count(zero) == 1 && tn_tensor_count(scale) == 1)
        return TN_OK;
    return invalid("the zero point is %s, but the scale is %s; they must have one shape", SHAPE_OF(zero),
                   SHAPE_OF(scale));
}

/* Checks the scale and the zero point against x, and gives the output x's shape and the dtype `result`. */
static tn_status resolve_scales(tn_resolution *call, tn_dtype result) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *scale = call->inputs[1];
    int64_t count = tn_tensor_count(scale);
    int64_t block_size = call->attrs[QUANTIZE_BLOCK_SIZE].i;
    if (block_size != 0 || (scale->rank > 1 && count != 1))
        return invalid("block_size is %" PRId64 " and the scale is %s, but blocked quantisation is not "
                       "supported; give one scale, or a vector along an axis",
                       block_size, SHAPE_OF(scale));
    TRY(check_zero_point(call->inputs[2], scale));
    output_like(call, result, x);

    if (count == 1) {
        call->params[TN_QUANTIZE_AXIS] = tn_i64(-1);
        return TN_OK;
    }

    int64_t axis = call->attrs[QUANTIZE_AXIS].i;
    TRY(normalise_axes(&axis, 1, x));
    if (x->shape[axis] != count)
        return invalid("the scale has %" PRId64 " elements, but axis %" PRId64 " of %s has %" PRId64, count,
                       axis, SHAPE_OF(x), x->shape[axis]);
    call->params[TN_QUANTIZE_AXIS] = tn_i64(axis);
    return TN_OK;
}

static tn_dtype output_dtype(tn_value attribute, const tn_tensor *zero_point) {
    if (given(attribute))
        return (tn_dtype)attribute.u;
    return zero_point ? zero_point->dtype : TN_U8;
}

static tn_status resolve_quantize_linear(tn_resolution *call) {
    const tn_tensor *scale = call->inputs[1];
    const tn_tensor *zero = call->inputs[2];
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
                     ELEMENTWISE, .dtypes = TN_DTYPES(TN_I32, TN_F16, TN_BF16, TN_F32),
                     .inputs = TN_FIELDS(TN_FIELD(.name = "x", .summary = "any shape"),
                                         TN_FIELD(.name = "y_scale", .dtype = TN_F32,
                                                  .summary = "one element or a vector, f32 or of x's dtype"),
                                         TN_FIELD(.name = "y_zero_point", .flags = TN_FIELD_OPTIONAL,
                                                  .dtype_attr = "output_dtype", .dtype = TN_U8,
                                                  .summary = "shaped like the scale, i8 or u8")),
                     .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "of the zero point's dtype")),
                     .attrs = TN_FIELDS(SCALE_ATTRS,
                                        TN_FIELD(.name = "output_dtype", OPTIONAL(TN_VALUE_DTYPE),
                                                 .summary = "i8 or u8; by default the zero point's, or u8"),
                                        TN_FIELD(.name = "saturate", DEFAULT(TN_VALUE_BOOL, i, 1),
                                                 .summary = "no effect: ONNX uses it for 8-bit floats"))),
    .param_count = 1,
    .resolve = resolve_quantize_linear,
};

static tn_status resolve_dequantize_linear(tn_resolution *call) {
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
        2, .name = "dequantize_linear", .summary = "(x - x_zero_point) * x_scale", ELEMENTWISE,
        .dtypes = TN_DTYPES(TN_I8, TN_U8, TN_I32),
        .inputs = TN_FIELDS(TN_FIELD(.name = "x", .summary = "any shape"),
                            TN_FIELD(.name = "x_scale", .dtype = TN_F32,
                                     .summary = "one element or a vector, f16, bf16 or f32"),
                            TN_FIELD(.name = "x_zero_point", .flags = TN_FIELD_OPTIONAL,
                                     .summary = "shaped like the scale, of x's dtype")),
        .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "of the scale's dtype")),
        .attrs = TN_FIELDS(SCALE_ATTRS)),
    .param_count = 1,
    .resolve = resolve_dequantize_linear,
};

enum { Y, Y_SCALE, Y_ZERO_POINT };

static tn_status resolve_dynamic_quantize_linear(tn_resolution *call) {
    output_like(call, TN_U8, call->inputs[0]);
    call->outputs[Y_SCALE].dtype = TN_F32;
    call->outputs[Y_ZERO_POINT].dtype = TN_U8;
    return TN_OK;
}

const op_type op_dynamic_quantize_linear = {
    .schema = SCHEMA(.name = "dynamic_quantize_linear", .shape_rule = TN_SHAPE_OF_FIRST,
                     .summary = "Quantises to u8, with a scale and zero point that cover x and 0",
                     .layout = TN_LAYOUT_LIKE_INPUTS, .dtypes = TN_DTYPES(TN_F32),
                     .inputs = TN_FIELDS(TN_FIELD(.name = "x", .summary = "any shape")),
                     .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "u8, of x's shape"),
                                          TN_FIELD(.name = "y_scale", .summary = "an f32 of rank 0"),
                                          TN_FIELD(.name = "y_zero_point", .summary = "a u8 of rank 0")),
                     .attrs = NO_FIELDS),
    .resolve = resolve_dynamic_quantize_linear,
};
