// One thread for each element of the output.
#include "../engine/elements.cuh"

namespace {

// `before` and `kept` are after any cropping. Strides are in bytes.
struct pad_axis {
    int64_t length, before, kept;
    int64_t output_stride, input_stride;
};

template <class T>
struct pad_kernel {
    pad_axis axes[TN_LOOP_AXES];
    int32_t rank;
    int64_t mode;
    int64_t cropped_offset; // Of the first element of the input that is kept.
    void *output, *input;
    const T *constant; // If this is null, the constant is `attribute`.
    T attribute;

    // Brings a coordinate outside [0, kept) inside, by the edge, wrap or reflect mode.
    DEVICE int64_t folded(int64_t i, int64_t kept) const {
        if (mode == TN_PAD_EDGE || kept <= 1)
            return i < 0 ? 0 : kept - 1;
        int64_t period = mode == TN_PAD_WRAP ? kept : 2 * kept - 2;
        int64_t phase = (i % period + period) % period;
        return phase < kept ? phase : period - phase;
    }

    DEVICE void operator()(int64_t index) const {
        int64_t output_offset = 0;
        int64_t input_offset = cropped_offset;
        bool takes_constant = false;
        for (int32_t k = rank - 1; k >= 0; k--) {
            const pad_axis &axis = axes[k];
            int64_t coordinate = index % axis.length;
            index /= axis.length;
            output_offset += coordinate * axis.output_stride;

            int64_t i = coordinate - axis.before;
            if (i >= 0 && i < axis.kept)
                input_offset += i * axis.input_stride;
            else if (mode == TN_PAD_CONSTANT)
                takes_constant = true;
            else
                input_offset += folded(i, axis.kept) * axis.input_stride;
        }
        if (takes_constant)
            at<T>(output, output_offset) = constant ? *constant : attribute;
        else
            at<T>(output, output_offset) = at<T>(input, input_offset);
    }
};

// A negative pad crops.
int64_t cropped_by(int64_t pad) {
    return pad < 0 ? -pad : 0;
}

template <class T>
tn_status launch_pad(const tn_call *call) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];
    const int64_t *pads = call->params[TN_PAD_PADS].list;
    const int64_t size = sizeof(T);
    pad_kernel<T> kernel = {};
    kernel.rank = y->rank;
    kernel.mode = call->params[TN_PAD_MODE].i;
    kernel.output = y->data;
    kernel.input = x->data;
    if (call->inputs[2])
        kernel.constant = static_cast<const T *>(call->inputs[2]->data);
    memcpy(&kernel.attribute, &call->params[TN_PAD_VALUE].u, sizeof(T) < 8 ? sizeof(T) : 8);
    for (int32_t k = 0; k < y->rank; k++) {
        int64_t cropped_before = cropped_by(pads[k]);
        int64_t cropped_after = cropped_by(pads[y->rank + k]);
        kernel.axes[k] = {
            .length = y->shape[k],
            .before = pads[k] + cropped_before,
            .kept = x->shape[k] - cropped_before - cropped_after,
            .output_stride = y->strides[k] * size,
            .input_stride = x->strides[k] * size,
        };
        kernel.cropped_offset += cropped_before * x->strides[k] * size;
    }
    return launch_each(call, tn_tensor_count(y), kernel);
}

tn_status pad(const tn_call *call) {
    return with_size(call->outputs[0]->dtype,
                     [&](auto element) { return launch_pad<decltype(element)>(call); });
}

} // namespace

CUDA_KERNEL(pad, nullptr, pad, TN_BOOL, TN_INTEGERS, TN_INTEGERS_16, TN_FLOATS, TN_COMPLEXES);
