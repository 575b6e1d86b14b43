/* quantize_linear and dequantize_linear. The arithmetic is in f32. */
#include "../engine/ref.h"

static float as_f32(const char *at, tn_dtype dtype) {
    return tn_dtype_is_float(dtype) ? (float)tn_load_float(at, dtype) : (float)tn_load_integer(at, dtype);
}

static tn_status convert(const tn_call *call) {
    const tn_tensor *x = call->inputs[0], *scales = call->inputs[1], *zeros = call->inputs[2],
                    *y = call->outputs[0];
    int32_t axis = (int32_t)call->params[TN_QUANTIZE_AXIS].i;
    int64_t inner = count_within(x, axis + 1, x->rank);
    for (int64_t p = 0, count = tn_tensor_count(y); p < count; p++) {
        int64_t channel = axis < 0 ? 0 : p / inner % x->shape[axis];
        float scale = as_f32(element(scales, channel), scales->dtype);
        int64_t zero = zeros ? tn_load_integer(element(zeros, channel), zeros->dtype) : 0;
        if (tn_dtype_is_float(y->dtype)) {
            int32_t difference = (int32_t)(uint32_t)(tn_load_integer(element(x, p), x->dtype) - zero);
            tn_store_float(element(y, p), y->dtype, (float)difference * scale);
        } else {
            double steps = rintf(as_f32(element(x, p), x->dtype) / scale);
            tn_store_integer(element(y, p), y->dtype,
                             isnan(steps) ? zero : tn_saturate(steps + (double)zero, y->dtype));
        }
    }
    return TN_OK;
}

REF_KERNEL(quantize_linear, .dtypes = TN_DTYPES(TN_I32, TN_F16, TN_BF16, TN_F32), .run = convert);
REF_KERNEL(dequantize_linear, .dtypes = TN_DTYPES(TN_I8, TN_U8, TN_I32), .run = convert);
