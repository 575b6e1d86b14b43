/* requantize: y = saturate(rint((x - a) * r + b)), with each step rounded to f32. The core derives a, r and b
 * from the scales and shifts. */
#include "../engine/ref.h"

static tn_status requantize(const tn_call *call) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];
    float a = (float)call->params[TN_REQUANTIZE_A].f;
    float r = (float)call->params[TN_REQUANTIZE_R].f;
    float b = (float)call->params[TN_REQUANTIZE_B].f;
    int64_t count = tn_tensor_count(x);

    for (int64_t p = 0; p < count; p++) {
        float value = ((float)tn_load_integer(element(x, p), x->dtype) - a) * r + b;
        tn_store_integer(element(y, p), y->dtype, tn_saturate(rintf(value), y->dtype));
    }
    return TN_OK;
}

REF_KERNEL(requantize, .dtypes = TN_DTYPES(TN_I8, TN_U8), .run = requantize);
