/* quantize_linear and dequantize_linear. The arithmetic is in f32. */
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

/* What applies at a position of x. An axis of -1 means that the whole tensor is one channel. */
static quantization quantization_at(const tn_call *call, int64_t position) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *scales = call->inputs[1];
    const tn_tensor *zero_points = call->inputs[2];
    int32_t axis = (int32_t)call->params[TN_QUANTIZE_AXIS].i;
    int64_t channel = 0;
    if (axis >= 0)
        channel = position / count_within(x, axis + 1, x->rank) % x->shape[axis];
    quantization result = {.scale = load_f32(element(scales, channel), scales->dtype)};
    if (zero_points)
        result.zero_point = tn_load_integer(element(zero_points, channel), zero_points->dtype);
    return result;
}

static tn_status quantize_linear(const tn_call *call) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];
    int64_t count = tn_tensor_count(y);
    for (int64_t p = 0; p < count; p++) {
        quantization channel = quantization_at(call, p);
        double steps = rintf(load_f32(element(x, p), x->dtype) / channel.scale);
        int64_t result = channel.zero_point;
        if (!isnan(steps))
            result = tn_saturate(steps + (double)channel.zero_point, y->dtype);
        tn_store_integer(element(y, p), y->dtype, result);
    }
    return TN_OK;
}

static tn_status dequantize_linear(const tn_call *call) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];
    int64_t count = tn_tensor_count(y);
    for (int64_t p = 0; p < count; p++) {
        quantization channel = quantization_at(call, p);
        int32_t steps = (int32_t)(uint32_t)(tn_load_integer(element(x, p), x->dtype) - channel.zero_point);
        tn_store_float(element(y, p), y->dtype, (float)steps * channel.scale);
    }
    return TN_OK;
}

REF_KERNEL(quantize_linear, .dtypes = TN_DTYPES(TN_I32, TN_F16, TN_BF16, TN_F32), .run = quantize_linear);
REF_KERNEL(dequantize_linear, .dtypes = TN_DTYPES(TN_I8, TN_U8, TN_I32), .run = dequantize_linear);
