/* quantize_linear:         y = saturate(rint(x / scale) + zero_point), or the zero point for NaN
 * dequantize_linear:       y = (x - zero_point) * scale
 * dynamic_quantize_linear: quantize_linear to u8, with
 *     scale = (max(x, 0) - min(x, 0)) / 255, or 1 if that is 0
 *     zero_point = saturate(rint(-min(x, 0) / scale))
 *
 * The arithmetic is in f32, and rint rounds ties to even. */
#include "../engine/ref.h"

static float load_f32(const char *address, tn_dtype dtype) {
    if (tn_dtype_is_float(dtype))
        return (float)tn_load_float(address, dtype);
    return (float)tn_load_integer(address, dtype);
}

typedef struct quantization {
    float scale;
    int64_t zero_point;
} quantization;

/* The scale and zero point at a position of x. An axis of -1 means that the whole tensor is one channel. */
static quantization quantization_at(const tn_call *call, int64_t position) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *scales = call->inputs[1];
    const tn_tensor *zero_points = call->inputs[2];
    int32_t axis = (int32_t)call->params[TN_QUANTIZE_AXIS].i;

    int64_t channel = 0;
    if (axis >= 0) {
        take_coordinate(&position, count_within(x, axis + 1, x->rank));
        channel = take_coordinate(&position, x->shape[axis]);
    }

    quantization result = {.scale = load_f32(element(scales, channel), scales->dtype)};
    if (zero_points)
        result.zero_point = tn_load_integer(element(zero_points, channel), zero_points->dtype);
    return result;
}

static int64_t quantized(float value, quantization by, tn_dtype dtype) {
    double steps = rintf(value / by.scale);
    return isnan(steps) ? by.zero_point : tn_saturate(steps + (double)by.zero_point, dtype);
}

static tn_status quantize_linear(const tn_call *call) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];
    int64_t count = tn_tensor_count(y);

    for (int64_t p = 0; p < count; p++)
        tn_store_integer(element(y, p), y->dtype,
                         quantized(load_f32(element(x, p), x->dtype), quantization_at(call, p), y->dtype));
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
        quantization channel = quantization_at(call, p);
        int64_t steps = tn_load_integer(element(x, p), x->dtype) - channel.zero_point;
        tn_store_float(element(y, p), y->dtype, (float)steps * channel.scale);
    }
    return TN_OK;
}

REF_KERNEL(quantize_linear, .dtypes = TN_DTYPES(TN_I32, TN_F16, TN_BF16, TN_F32), .run = quantize_linear);
REF_KERNEL_OF_VERSION(dequantize_linear, 2, .dtypes = TN_DTYPES(TN_I8, TN_U8, TN_I32),
                      .run = dequantize_linear);
REF_KERNEL(dynamic_quantize_linear, .dtypes = TN_DTYPES(TN_F32), .run = dynamic_quantize_linear);
