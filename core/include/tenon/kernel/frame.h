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

/* For frame the input is the signal, and for frame_grad the output is. `framing` starts as all zeros. */
TN_INLINE void tn_framing_of(const tn_tensor *input, const tn_tensor *output, const tn_value *params,
                             tn_framing *framing) {
    int input_is_signal = input->rank < output->rank;
    const tn_tensor *signal = input_is_signal ? input : output;
    const tn_tensor *framed = input_is_signal ? output : input;

    /* With axis 0, the shapes are [samples, others...] and [frames, length, others...]. */
    int32_t others = signal->rank - 1;
    int32_t sample_axis = 0, frame_axis = 0, entry_axis = 1, others_in_signal = 1, others_in_framed = 2;
    if (params[TN_FRAME_AXIS].i == -1) {
        sample_axis = entry_axis = others;
        frame_axis = others + 1;
        others_in_signal = others_in_framed = 0;
    }
    int64_t size = tn_dtype_size(signal->dtype);
    framing->samples = signal->shape[sample_axis];
    framing->frames = framed->shape[frame_axis];
    framing->length = params[TN_FRAME_LENGTH].i;
    framing->hop = params[TN_FRAME_HOP].i;
    framing->sample_stride = signal->strides[sample_axis] * size;
    framing->frame_stride = framed->strides[frame_axis] * size;
    framing->entry_stride = framed->strides[entry_axis] * size;
    for (int32_t other = others - 1; other >= 0; other--) {
        int64_t length = signal->shape[others_in_signal + other];
        int64_t signal_stride = signal->strides[others_in_signal + other] * size;
        int64_t framed_stride = framed->strides[others_in_framed + other] * size;
        if (input_is_signal)
            tn_loop_add(&framing->rest, length, framed_stride, signal_stride, 0, 0);
        else
            tn_loop_add(&framing->rest, length, signal_stride, framed_stride, 0, 0);
    }
}

#endif
