/* clip and clip_grad. */
#include "../engine/ref.h"

typedef struct bound {
    bool present;
    double real;
    int64_t whole;
} bound;

static bound bound_of(const tn_tensor *tensor, tn_value attribute, tn_dtype dtype) {
    if (!tensor)
        return (bound){.present = attribute.type != TN_VALUE_NONE, .real = attribute.f, .whole = attribute.i};
    if (tn_dtype_is_integer(dtype))
        return (bound){.present = true, .whole = tn_load_integer(tensor->data, dtype)};
    return (bound){.present = true,
                   .real = tn_round_float(tn_load_float(tensor->data, tensor->dtype), dtype)};
}

static int64_t clip_integer(int64_t x, bound min, bound max) {
    if (min.present && x < min.whole)
        x = min.whole;
    if (max.present && x > max.whole)
        x = max.whole;
    return x;
}

static double clip_float(double x, bound min, bound max) {
    if (min.present && (x < min.real || isnan(min.real)))
        x = min.real;
    if (max.present && (x > max.real || isnan(max.real)))
        x = max.real;
    return x;
}

static tn_status clip(const tn_call *call) {
    const tn_tensor *x = call->inputs[0], *y = call->outputs[0];
    tn_dtype dtype = x->dtype;
    bound min = bound_of(call->inputs[1], call->params[TN_CLIP_MIN], dtype);
    bound max = bound_of(call->inputs[2], call->params[TN_CLIP_MAX], dtype);
    for (int64_t p = 0, count = tn_tensor_count(x); p < count; p++) {
        if (tn_dtype_is_integer(dtype))
            tn_store_integer(element(y, p), dtype,
                             clip_integer(tn_load_integer(element(x, p), dtype), min, max));
        else
            tn_store_float(element(y, p), dtype, clip_float(tn_load_float(element(x, p), dtype), min, max));
    }
    return TN_OK;
}

static tn_status clip_grad(const tn_call *call) {
    const tn_tensor *x = call->inputs[0], *dy = call->inputs[1], *dx = call->outputs[0];
    tn_dtype dtype = x->dtype;
    bound min = bound_of(call->inputs[2], call->params[TN_CLIP_MIN], dtype);
    bound max = bound_of(call->inputs[3], call->params[TN_CLIP_MAX], dtype);
    for (int64_t p = 0, count = tn_tensor_count(x); p < count; p++) {
        double value = tn_load_float(element(x, p), dtype);
        bool inside = (!min.present || min.real < value) && (!max.present || value < max.real);
        tn_store_float(element(dx, p), dtype, inside ? tn_load_float(element(dy, p), dtype) : 0);
    }
    return TN_OK;
}

REF_KERNEL(clip, .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS), .run = clip);
REF_KERNEL(clip_grad, .dtypes = TN_DTYPES(TN_FLOATS), .run = clip_grad);
