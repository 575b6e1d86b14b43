/* The bounds of clip and clip_grad, wherever they come from. For C, C++ and CUDA. */
#ifndef TENON_KERNEL_CLIP_H
#define TENON_KERNEL_CLIP_H

#include <tenon/kernel/convert.h>
#include <tenon/plugin.h>

/* Plain data, so it can be copied to a device and read there. */
typedef struct tn_clip_bound {
    tn_value value;
    const void *element; /* The tensor's, or NULL. */
    tn_dtype element_dtype;
    int32_t present;
} tn_clip_bound;

/* `side` is TN_CLIP_MIN or TN_CLIP_MAX. An absent bound gets the value that clips nothing. */
TN_INLINE tn_clip_bound tn_clip_bound_of(const tn_call *call, int side) {
    const tn_tensor *tensor = call->inputs[call->input_count - 2 + (uint32_t)side];
    tn_dtype dtype = call->inputs[0]->dtype;
    tn_clip_bound bound = {call->params[side], tensor ? tensor->data : NULL, tensor ? tensor->dtype : 0, 1};
    if (tensor || bound.value.type != TN_VALUE_NONE)
        return bound;
    bound.present = 0;
    if (tn_dtype_is_float(dtype))
        bound.value.f = side == TN_CLIP_MIN ? -HUGE_VAL : HUGE_VAL;
    else
        bound.value.i = side == TN_CLIP_MIN ? tn_integer_min(dtype) : tn_integer_max(dtype);
    return bound;
}

/* The bound for x of a float dtype. Only a tensor's can be NaN. */
TN_INLINE double tn_clip_float_bound(const tn_clip_bound *bound, tn_dtype dtype) {
    if (!bound->element)
        return bound->value.f;
    return tn_round_float(tn_load_float(bound->element, bound->element_dtype), dtype);
}

TN_INLINE int64_t tn_clip_integer_bound(const tn_clip_bound *bound) {
    return bound->element ? tn_load_integer(bound->element, bound->element_dtype) : bound->value.i;
}

#endif
