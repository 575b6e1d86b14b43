/* quantize_linear, dequantize_linear and dynamic_quantize_linear. */
#include <string.h>

#include "ops/resolve.h"

enum { QUANTIZE_AXIS, QUANTIZE_BLOCK_SIZE, QUANTIZE_OUTPUT_DTYPE, QUANTIZE_BITS = 4, DEQUANTIZE_BITS = 2 };

#define SCALE_ATTRS                                                                                          \
    TN_FIELD(.name = "axis", DEFAULT(TN_VALUE_I64, i, 1),                                                    \
             .summary = "the one that a vector of scales runs along"),                                       \
        TN_FIELD(.name = "block_size", DEFAULT(TN_VALUE_I64, i, 0),                                          \
                 .summary = "how many values along the axis share a scale; 0 is for no blocks")
#define BITS_ATTR                                                                                            \
    TN_FIELD(.name = "bits", DEFAULT(TN_VALUE_I64, i, 8),                                                    \
             .summary = "8, or 4 for two values in each byte of the last axis")

static tn_status check_zero_point(const tn_tensor *zero, const tn_tensor *scale) {
    if (!zero || same_shape(zero, scale->rank, scale->shape))
        return TN_OK;
    if (tn_tensor_count(zero) == 1 && tn_tensor_count(scale) == 1)
        return TN_OK;
    return invalid("the zero point is %s, but the scale is %s; they must have one shape", SHAPE_OF(zero),
                   SHAPE_OF(scale));
}

/* `values` has the shape of the unpacked values. */
static tn_status check_block_scales(const tn_tensor *scale, const tn_tensor *values, int64_t axis,
                                    int64_t block_size) {
    int64_t wanted[TN_MAX_RANK];
    memcpy(wanted, values->shape, (size_t)values->rank * sizeof *wanted);
    wanted[axis] = wanted[axis] / block_size + (wanted[axis] % block_size != 0);
    if (same_shape(scale, values->rank, wanted))
        return TN_OK;

    tn_tensor blocks = tn_tensor_of(NULL, scale->dtype, values->rank, wanted);
    return invalid("the scale is %s, but %s has %s blocks of %" PRId64 " along axis %" PRId64,
                   SHAPE_OF(scale), SHAPE_OF(values), SHAPE_OF(&blocks), block_size, axis);
}

static tn_status check_channel_scales(const tn_tensor *scale, const tn_tensor *values, int64_t axis) {
    if (scale->rank > 1)
        return invalid("the scale is %s; without block_size it must have one element, or be a vector",
                       SHAPE_OF(scale));
    if (values->shape[axis] != scale->shape[0])
        return invalid("the scale has %" PRId64 " elements, but axis %" PRId64 " of %s has %" PRId64,
                       scale->shape[0], axis, SHAPE_OF(values), values->shape[axis]);
    return TN_OK;
}

/* Checks the scale and the zero point against the shape of the unpacked values. */
static tn_status resolve_scales(tn_resolution *call, const tn_tensor *values) {
    const tn_tensor *scale = call->inputs[1];
    int64_t block_size = call->attrs[QUANTIZE_BLOCK_SIZE].i;
    if (block_size < 0)
        return invalid("block_size is %" PRId64 "; it must not be negative", block_size);
    TRY(check_zero_point(call->inputs[2], scale));

    call->params[TN_QUANTIZE_BLOCK_SIZE] = tn_i64(block_size);
    call->params[TN_QUANTIZE_AXIS] = tn_i64(-1);
    if (block_size == 0 && tn_tensor_count(scale) == 1)
        return TN_OK;

    TRY(resolve_axis(call->attrs[QUANTIZE_AXIS], values, &call->params[TN_QUANTIZE_AXIS]));
    int64_t axis = call->params[TN_QUANTIZE_AXIS].i;
    return block_size > 0 ? check_block_scales(scale, values, axis, block_size)
                          : check_channel_scales(scale, values, axis);
}

/* `stored` is the dtype of the quantised values. Blocks and 4 bits came with the version `newer`. */
static tn_status resolve_bits(tn_resolution *call, tn_value bits, tn_dtype stored, uint32_t newer) {
    if (bits.i != 4 && bits.i != 8)
        return invalid("bits is %" PRId64 "; it must be 4 or 8", bits.i);
    if (bits.i == 4 && (tn_dtype_size(stored) != 1 || call->inputs[0]->rank == 0))
        return invalid("bits is 4, which needs values of i8 or u8 and rank 1 or more");

    call->params[TN_QUANTIZE_BITS] = bits;
    if (bits.i == 4 || call->attrs[QUANTIZE_BLOCK_SIZE].i != 0)
        require_version(call, newer);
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
    TRY(resolve_bits(call, call->attrs[QUANTIZE_BITS], result, 2));

    tn_output_shape *y = output_like(call, result, call->inputs[0]);
    if (call->attrs[QUANTIZE_BITS].i == 4)
        y->shape[y->rank - 1] -= y->shape[y->rank - 1] / 2;
    return resolve_scales(call, call->inputs[0]);
}

const op_type op_quantize_linear = {
    .schema = SCHEMA_OF_VERSION(
        2, .name = "quantize_linear", .summary = "saturate(rint(x / y_scale) + y_zero_point)", ELEMENTWISE,
        .dtypes = TN_DTYPES(TN_I32, TN_F16, TN_BF16, TN_F32),
        .inputs = TN_FIELDS(
            TN_FIELD(.name = "x", .summary = "any shape"),
            TN_FIELD(.name = "y_scale", .dtype = TN_F32,
                     .summary = "one element, a vector or one for each block; f32 or of x's dtype"),
            TN_FIELD(.name = "y_zero_point", .flags = TN_FIELD_OPTIONAL, .dtype_attr = "output_dtype",
                     .dtype = TN_U8, .summary = "shaped like the scale, i8 or u8")),
        .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "of the zero point's dtype")),
        .attrs = TN_FIELDS(SCALE_ATTRS,
                           TN_FIELD(.name = "output_dtype", OPTIONAL(TN_VALUE_DTYPE),
                                    .summary = "i8 or u8; by default the zero point's, or u8"),
                           TN_FIELD(.name = "saturate", DEFAULT(TN_VALUE_BOOL, i, 1),
                                    .summary = "no effect: ONNX uses it for 8-bit floats"),
                           BITS_ATTR)),
    .param_count = 3,
    .in_older_version = {{.params = 1}},
    .resolve = resolve_quantize_linear,
};

static tn_status resolve_dequantize_linear(tn_resolution *call) {
    tn_dtype result = call->inputs[1]->dtype;
    if (!tn_dtype_is_float(result) || result == TN_F64)
        return invalid("x_scale is %s; it must be f16, bf16 or f32", tn_dtype_name(result));
    TRY(require_dtype(call->inputs[2], "x_zero_point", call->dtype, "x"));

    if (call->dtype == TN_I32 && call->inputs[2])
        require_version(call, 2); /* In version 1, the difference wraps in i32. */
    TRY(resolve_bits(call, call->attrs[DEQUANTIZE_BITS], call->dtype, 3));

    tn_output_shape *y = output_like(call, result, call->inputs[0]);
    if (call->attrs[DEQUANTIZE_BITS].i == 4 &&
        __builtin_mul_overflow(y->shape[y->rank - 1], 2, &y->shape[y->rank - 1]))
        return invalid("x is %s, which has too many values to count", SHAPE_OF(call->inputs[0]));
    tn_tensor values = tn_tensor_of(NULL, result, y->rank, y->shape);
    return resolve_scales(call, &values);
}

const op_type op_dequantize_linear = {
    .schema = SCHEMA_OF_VERSION(
        3, .name = "dequantize_linear", .summary = "(x - x_zero_point) * x_scale", ELEMENTWISE,
        .dtypes = TN_DTYPES(TN_I8, TN_U8, TN_I32),
        .inputs =
            TN_FIELDS(TN_FIELD(.name = "x", .summary = "any shape"),
                      TN_FIELD(.name = "x_scale", .dtype = TN_F32,
                               .summary = "one element, a vector or one for each block; f16, bf16 or f32"),
                      TN_FIELD(.name = "x_zero_point", .flags = TN_FIELD_OPTIONAL,
                               .summary = "shaped like the scale, of x's dtype")),
        .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "of the scale's dtype")),
        .attrs = TN_FIELDS(SCALE_ATTRS, BITS_ATTR)),
    .param_count = 3,
    .in_older_version = {{.params = 1}, {.params = 1}},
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
