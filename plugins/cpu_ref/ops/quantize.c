/* quantize_linear:         y = saturate(rint(x / scale) + zero_point), or the zero point for NaN
 * dequantize_linear:       y = (x - zero_point) * scale
 * dynamic_quantize_linear: quantize_linear to u8, with
 *     scale = (max(x, 0) - min(x, 0)) / 255, or 1 if that is 0
 *     zero_point = saturate(rint(-min(x, 0) / scale))
 *
 * The arithmetic is in f32, and rint rounds ties to even. */
#include "../engine/nibbles.h"

static float load_f32(const char *address, tn_dtype dtype) {
    if (tn_dtype_is_float(dtype))
        return (float)tn_load_float(address, dtype);
    return (float)tn_load_integer(address, dtype);
}

typedef struct quantization {
    float scale;
    int64_t zero_point;
} quantization;

/* Which scale serves a position of the unpacked `values`. An axis of -1 means that there is only one. */
static int64_t scale_index(const tn_call *call, const tn_tensor *values, int64_t position) {
    int32_t axis = (int32_t)call->params[TN_QUANTIZE_AXIS].i;
    int64_t block_size = call->params[TN_QUANTIZE_BLOCK_SIZE].i;
    if (axis < 0)
        return 0;

    int64_t inner = count_within(values, axis + 1, values->rank);
    int64_t column = take_coordinate(&position, inner);
    int64_t channel = take_coordinate(&position, values->shape[axis]);
    if (block_size == 0)
        return channel;
    return (position * call->inputs[1]->shape[axis] + channel / block_size) * inner + column;
}

static quantization quantization_at(const tn_call *call, const tn_tensor *values, int64_t position) {
    const tn_tensor *scales = call->inputs[1];
    const tn_tensor *zero_points = call->inputs[2];
    int64_t index = scale_index(call, values, position);

    quantization result = {.scale = load_f32(element(scales, index), scales->dtype)};
    if (zero_points)
        result.zero_point = tn_load_integer(element(zero_points, index), zero_points->dtype);
    return result;
}

static int64_t quantized(float value, quantization by, tn_dtype dtype) {
    return quantized_steps(value / by.scale, by.zero_point, dtype);
}

static int64_t quantized_at(const tn_call *call, int64_t position) {
    const tn_tensor *x = call->inputs[0];
    return quantized(load_f32(element(x, position), x->dtype), quantization_at(call, x, position),
                     call->outputs[0]->dtype);
}

/* Saturated to 4 bits, and then without its sign's further bits. */
static int64_t nibble_at(const tn_call *call, int64_t position) {
    double lowest = call->outputs[0]->dtype == TN_I8 ? -NIBBLE_VALUES / 2.0 : 0;
    int64_t value =
        (int64_t)fmin(fmax((double)quantized_at(call, position), lowest), lowest + NIBBLE_VALUES - 1);
    return (value + NIBBLE_VALUES) % NIBBLE_VALUES;
}

/* The byte at a position of y. A row of an odd length ends with a half of zeros. */
static uint8_t pair_at(const tn_call *call, int64_t position) {
    const tn_tensor *x = call->inputs[0], *y = call->outputs[0];
    int64_t length = x->shape[x->rank - 1];
    int64_t column = 2 * take_coordinate(&position, y->shape[y->rank - 1]);
    int64_t high = column + 1 < length ? nibble_at(call, position * length + column + 1) : 0;
    return (uint8_t)(nibble_at(call, position * length + column) + NIBBLE_VALUES * high);
}

static tn_status quantize_linear(const tn_call *call) {
    const tn_tensor *y = call->outputs[0];
    for (int64_t p = 0, count = tn_tensor_count(y); p < count; p++)
        if (call->params[TN_QUANTIZE_BITS].i == NIBBLE_BITS)
            *(uint8_t *)element(y, p) = pair_at(call, p);
        else
            tn_store_integer(element(y, p), y->dtype, quantized_at(call, p));
    return TN_OK;
}

static tn_status dynamic_quantize_linear(const tn_call *call) {
    const tn_tensor *x = call->inputs[0];
    int64_t count = tn_tensor_count(x);

    /* How far x reaches above and below 0. */
    float above = 0, below = 0;
    for (int64_t p = 0; p < count; p++) {
        above = (float)maximum(above, load_f32(element(x, p), TN_F32));
        below = (float)maximum(below, -load_f32(element(x, p), TN_F32));
    }

    quantization by = {.scale = (above + below) / UINT8_MAX};
    if (by.scale == 0)
        by.scale = 1;
    by.zero_point = quantized(below, by, TN_U8);

    for (int64_t p = 0; p < count; p++)
        tn_store_integer(element(call->outputs[0], p), TN_U8,
                         quantized(load_f32(element(x, p), TN_F32), by, TN_U8));
    tn_store_float(call->outputs[1]->data, TN_F32, by.scale);
    tn_store_integer(call->outputs[2]->data, TN_U8, by.zero_point);
    return TN_OK;
}

static tn_status dequantize_linear(const tn_call *call) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];
    int64_t count = tn_tensor_count(y);

    for (int64_t p = 0; p < count; p++) {
        quantization channel = quantization_at(call, y, p);
        int64_t steps = packed_value(x, 0, p, call->params[TN_QUANTIZE_BITS].i) - channel.zero_point;
        tn_store_float(element(y, p), y->dtype, (float)steps * channel.scale);
    }
    return TN_OK;
}

REF_KERNEL_OF_VERSION(quantize_linear, 2, .dtypes = TN_DTYPES(TN_I32, TN_F16, TN_BF16, TN_F32),
                      .run = quantize_linear);
REF_KERNEL_OF_VERSION(dequantize_linear, 3, .dtypes = TN_DTYPES(TN_I8, TN_U8, TN_I32),
                      .run = dequantize_linear);
REF_KERNEL(dynamic_quantize_linear, .dtypes = TN_DTYPES(TN_F32), .run = dynamic_quantize_linear);
