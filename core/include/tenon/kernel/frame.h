/* The axes of frame and frame_grad, whichever end the signal's axis is at. For C, C++ and CUDA. */
#ifndef TENON_KERNEL_FRAME_H
#define TENON_KERNEL_FRAME_H

#include <tenon/kernel/loop.h>
#include <tenon/params.h>

/* Entry l of frame f is sample f * hop + l. Strides are in bytes. */
typedef struct tn_framing {
    int64_t samples, frames, length, hop;
    int64_t sample_stride;              /* In the signal. */
    int64_t frame_stride, entry_stride; /* In the framed tensor. */
    tn_loop rest; /* The other axes, not yet sorted or merged. Operand 0 is the output. */
} tn_framing;

/* For frame the input is the signal, and for frame_grad the output is. `to` starts as all zeros. */
TN_INLINE void tn_framing_of(const tn_tensor *input, const tn_tensor *output, const tn_value *params,
                             tn_framing *to) {
    const tn_tensor *signal = input->rank < output->rank ? input : output,
                    *framed = signal == input ? output : input;
    int32_t last = params[TN_FRAME_AXIS].i == -1, others = signal->rank - 1;
    int64_t size = tn_dtype_size(signal->dtype);
    to->samples = signal->shape[last ? others : 0];
    to->frames = framed->shape[last ? others + 1 : 0];
    to->length = params[TN_FRAME_LENGTH].i;
    to->hop = params[TN_FRAME_HOP].i;
    to->sample_stride = signal->strides[last ? others : 0] * size;
    to->frame_stride = framed->strides[last ? others + 1 : 0] * size;
    to->entry_stride = framed->strides[last ? others : 1] * size;
    for (int32_t i = 0; i < others; i++) {
        int32_t axis = others - 1 - i, in_signal = last ? axis : axis + 1, in_framed = last ? axis : axis + 2;
        int64_t a = signal->strides[in_signal] * size, b = framed->strides[in_framed] * size;
        tn_loop_add(&to->rest, signal->shape[in_signal], signal == output ? a : b, signal == output ? b : a,
                    0, 0);
    }
}

#endif
