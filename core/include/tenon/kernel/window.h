/* The windows of conv, max_pool and average_pool. A call with one spatial axis gets a height of 1, so a
 * kernel needs only the form with two. For C, C++ and CUDA. */
#ifndef TENON_KERNEL_WINDOW_H
#define TENON_KERNEL_WINDOW_H

#include <tenon/kernel/loop.h>
#include <tenon/plugin.h>

/* Tap t of window i lies at i `stride` + t `dilation` - `pad_before` in x. */
typedef struct tn_window_axis {
    int64_t length, windows; /* In x, and in y. */
    int64_t taps, stride, dilation, pad_before, pad_after;
} tn_window_axis;

typedef struct tn_window {
    tn_window_axis height, width;
} tn_window;

TN_INLINE tn_window_axis tn_window_axis_of(const tn_call *call, uint32_t index) {
    const tn_value *params = call->params;
    tn_window_axis axis = {call->inputs[0]->shape[2 + index],
                           call->outputs[0]->shape[2 + index],
                           params[TN_WINDOW_KERNEL].list[index],
                           params[TN_WINDOW_STRIDES].list[index],
                           params[TN_WINDOW_DILATIONS].list[index],
                           params[TN_WINDOW_PADS].list[index],
                           params[TN_WINDOW_PADS].list[params[TN_WINDOW_KERNEL].count + index]};
    return axis;
}

TN_INLINE tn_window tn_window_of(const tn_call *call) {
    uint32_t count = call->params[TN_WINDOW_KERNEL].count;
    tn_window window = {{1, 1, 1, 1, 1, 0, 0}, tn_window_axis_of(call, count - 1)};
    if (count == 2)
        window.height = tn_window_axis_of(call, 0);
    return window;
}

/* The indices from `first` up to `end`, which is never less. */
typedef struct tn_range {
    int64_t first, end;
} tn_range;

/* How many i from 0 up to `count` have `start` + i `step` below `limit`. */
TN_INLINE int64_t tn_count_below(int64_t start, int64_t step, int64_t count, int64_t limit) {
    if (start >= limit)
        return 0;
    if (start + (count - 1) * step < limit)
        return count;
    return step == 1 ? limit - start : (limit - start + step - 1) / step;
}

TN_INLINE int64_t tn_tap_position(const tn_window_axis *axis, int64_t window, int64_t tap) {
    return window * axis->stride + tap * axis->dilation - axis->pad_before;
}

/* The taps of a window that lie in x. */
TN_INLINE tn_range tn_taps_inside(const tn_window_axis *axis, int64_t window) {
    int64_t start = tn_tap_position(axis, window, 0);
    tn_range taps = {tn_count_below(start, axis->dilation, axis->taps, 0),
                     tn_count_below(start, axis->dilation, axis->taps, axis->length)};
    return taps;
}

/* The windows in which a tap lies in x. */
TN_INLINE tn_range tn_windows_inside(const tn_window_axis *axis, int64_t tap) {
    int64_t start = tn_tap_position(axis, 0, tap);
    tn_range windows = {tn_count_below(start, axis->stride, axis->windows, 0),
                        tn_count_below(start, axis->stride, axis->windows, axis->length)};
    return windows;
}

/* The windows that touch no pad. */
TN_INLINE tn_range tn_whole_windows(const tn_window_axis *axis) {
    tn_range windows = {tn_windows_inside(axis, 0).first, tn_windows_inside(axis, axis->taps - 1).end};
    if (windows.end < windows.first)
        windows.end = windows.first;
    return windows;
}

/* The elements of x, with its pads, that so many windows in a row cover. */
TN_INLINE int64_t tn_window_span(const tn_window_axis *axis, int64_t windows) {
    return (windows - 1) * axis->stride + (axis->taps - 1) * axis->dilation + 1;
}

/* This axis's factor of what average_pool divides by. */
TN_INLINE int64_t tn_averaged_taps(const tn_window_axis *axis, int64_t window, int counts_pads) {
    if (counts_pads)
        return tn_count_below(tn_tap_position(axis, window, 0), axis->dilation, axis->taps,
                              axis->length + axis->pad_after);
    tn_range taps = tn_taps_inside(axis, window);
    return taps.end - taps.first;
}

/* In bytes, and 0 along an axis of length 1. For w, the batch is the filters. */
typedef struct tn_image_strides {
    int64_t batch, channel, row, column;
} tn_image_strides;

/* Of a tensor, or NULL, that broadcasts to `rank` axes. */
TN_INLINE tn_image_strides tn_image_strides_of(const tn_tensor *tensor, int32_t rank) {
    tn_image_strides strides = {tn_broadcast_stride(tensor, rank - 1), tn_broadcast_stride(tensor, rank - 2),
                                rank == 4 ? tn_broadcast_stride(tensor, 1) : 0,
                                tn_broadcast_stride(tensor, 0)};
    return strides;
}

#endif
