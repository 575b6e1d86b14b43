/* clip:      y = min(max(x, lower), upper). A NaN in x or in a bound gives NaN.
 * clip_grad: dx = lower < x < upper ? dy : 0. With `inclusive`, x may also equal a bound. */
#include "../engine/ref.h"

typedef struct bound {
    bool present;
    double real;
    int64_t integer;
} bound;

static bound bound_of(const tn_tensor *tensor, tn_value attribute, tn_dtype dtype) {
    if (!tensor)
        return (bound){
            .present = attribute.type != TN_VALUE_NONE, .real = attribute.f, .integer = attribute.i};
    if (tn_dtype_is_integer(dtype))
        return (bound){.present = true, .integer = tn_load_integer(tensor->data, dtype)};
    return (bound){.present = true,
                   .real = tn_round_float(tn_load_float(tensor->data, tensor->dtype), dtype)};
}

static int64_t clip_integer(int64_t x, bound min, bound max) {
    if (min.present && x < min.integer)
        x = min.integer;
    if (max.present && x > max.integer)
        x = max.integer;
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
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];
    tn_dtype dtype = x->dtype;
    bound min = bound_of(call->inputs[1], call->params[TN_CLIP_MIN], dtype);
    bound max = bound_of(call->inputs[2], call->params[TN_CLIP_MAX], dtype);
    int64_t count = tn_tensor_count(x);

    for (int64_t p = 0; p < count; p++) {
        if (tn_dtype_is_integer(dtype))
            tn_store_integer(element(y, p), dtype,
                             clip_integer(tn_load_integer(element(x, p), dtype), min, max));
        else
            tn_store_float(element(y, p), dtype, clip_float(tn_load_float(element(x, p), dtype), min, max));
    }
    return TN_OK;
}

static tn_status clip_grad(const tn_call *call) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *dy = call->inputs[1];
    const tn_tensor *dx = call->outputs[0];
    tn_dtype dtype = x->dtype;
    bound min = bound_of(call->inputs[2], call->params[TN_CLIP_MIN], dtype);
    bound max = bound_of(call->inputs[3], call->params[TN_CLIP_MAX], dtype);
    bool inclusive = call->params[TN_CLIP_INCLUSIVE].i;
    int64_t count = tn_tensor_count(x);

    for (int64_t p = 0; p < count; p++) {
        double value = tn_load_float(element(x, p), dtype);
        bool above_min = !min.present || min.real < value || (inclusive && value == min.real);
        bool below_max = !max.present || value < max.real || (inclusive && value == max.real);

        double gradient = 0;
        if (above_min && below_max)
            gradient = tn_load_float(element(dy, p), dtype);
        tn_store_float(element(dx, p), dtype, gradient);
    }
    return TN_OK;
}

REF_KERNEL(clip, .dtypes = TN_DTYPES(TN_INTEGERS, TN_INTEGERS_16, TN_FLOATS), .run = clip);
REF_KERNEL_OF_VERSION(clip_grad, 2, .dtypes = TN_DTYPES(TN_FLOATS), .run = clip_grad);
