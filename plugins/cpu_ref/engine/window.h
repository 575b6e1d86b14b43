/* Finding the taps of a window of conv or a pool. Windows and taps are numbered in row-major order. */
#ifndef CPU_REF_WINDOW_H
#define CPU_REF_WINDOW_H

#include "ref.h"

enum { FIRST_SPATIAL_AXIS = 2 };

typedef enum tap_place { IN_X, IN_PADS, PAST_PADS } tap_place;

static inline int64_t tap_count(const tn_call *call) {
    tn_value kernel = call->params[TN_WINDOW_KERNEL];
    return kernel.list[0] * (kernel.count > 1 ? kernel.list[1] : 1);
}

/* Finds a tap along spatial axis `index`, at position = window * stride + tap * dilation - pad_before. For a
 * tap in x, adds that position's offset in bytes to `*offset`. */
static inline tap_place locate_on_axis(const tn_call *call, int32_t index, int64_t window, int64_t tap,
                                       int64_t *offset) {
    const tn_tensor *x = call->inputs[0];
    const int64_t *pads = call->params[TN_WINDOW_PADS].list;
    int32_t axis = FIRST_SPATIAL_AXIS + index;
    int64_t position = window * call->params[TN_WINDOW_STRIDES].list[index] +
                       tap * call->params[TN_WINDOW_DILATIONS].list[index] - pads[index];

    if (position >= x->shape[axis] + pads[x->rank - FIRST_SPATIAL_AXIS + index])
        return PAST_PADS;
    if (position < 0 || position >= x->shape[axis])
        return IN_PADS;

    *offset += offset_along(x, axis, position);
    return IN_X;
}

/* Whether a tap is in x. If so, `*offset` gets the tap's offset in bytes from the start of a channel. */
static inline bool locate_tap(const tn_call *call, int64_t window, int64_t tap, int64_t *offset) {
    const tn_tensor *y = call->outputs[0];
    *offset = 0;
    for (int32_t index = y->rank - FIRST_SPATIAL_AXIS - 1; index >= 0; index--) {
        int64_t window_on_axis = take_coordinate(&window, y->shape[FIRST_SPATIAL_AXIS + index]);
        int64_t tap_on_axis = take_coordinate(&tap, call->params[TN_WINDOW_KERNEL].list[index]);
        if (locate_on_axis(call, index, window_on_axis, tap_on_axis, offset) != IN_X)
            return false;
    }
    return true;
}

#endif
