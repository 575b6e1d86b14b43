// One thread for each element of the output.
#include "../engine/elements.cuh"

namespace {

template <class T>
struct padding {
    struct axis {
        int64_t length, before, kept, output_stride,
            input_stride; // `before` and `kept` are after any cropping.
    } axes[TN_LOOP_AXES];
    int32_t rank;
    int64_t mode, skipped;
    void *output, *input;
    const T *constant;
    T attribute;

    DEVICE int64_t folded(int64_t i, int64_t kept) const {
        if (mode == TN_PAD_EDGE || kept <= 1)
            return i < 0 ? 0 : kept - 1;
        int64_t period = mode == TN_PAD_WRAP ? kept : 2 * kept - 2, phase = (i % period + period) % period;
        return phase < kept ? phase : period - phase;
    }

    DEVICE void operator()(int64_t index) const {
        int64_t to = 0, from = skipped;
        bool outside = false;
        for (int32_t k = rank - 1; k >= 0; index /= axes[k--].length) {
            int64_t coordinate = index % axes[k].length, i = coordinate - axes[k].before;
            bool border = i < 0 || i >= axes[k].kept;
            outside |= border;
            to += coordinate * axes[k].output_stride;
            from += (border && mode != TN_PAD_CONSTANT ? folded(i, axes[k].kept)
                     : border                          ? 0
                                                       : i) *
                    axes[k].input_stride;
        }
        at<T>(output, to) = !outside || mode != TN_PAD_CONSTANT ? at<T>(input, from)
                            : constant                          ? *constant
                                                                : attribute;
    }
};

tn_status pad(const tn_call *call) {
    const tn_tensor *x = call->inputs[0], *y = call->outputs[0];
    return with_size(y->dtype, [&](auto element) {
        using T = decltype(element);
        const int64_t *pads = call->params[TN_PAD_PADS].list, size = sizeof(T);
        padding<T> kernel = {{},
                             y->rank,
                             call->params[TN_PAD_MODE].i,
                             0,
                             y->data,
                             x->data,
                             call->inputs[2] ? static_cast<const T *>(call->inputs[2]->data) : nullptr,
                             {}};
        memcpy(&kernel.attribute, &call->params[TN_PAD_VALUE].u, sizeof(T) < 8 ? sizeof(T) : 8);
        for (int32_t k = 0; k < y->rank; k++) {
            int64_t cropped = -lesser(pads[k], 0);
            kernel.axes[k] = {y->shape[k], pads[k] + cropped,
                              x->shape[k] - cropped + lesser(pads[y->rank + k], 0), y->strides[k] * size,
                              x->strides[k] * size};
            kernel.skipped += cropped * x->strides[k] * size;
        }
        return launch_each(call, tn_tensor_count(y), kernel);
    });
}

} // namespace

CUDA_KERNEL(pad, nullptr, pad, TN_BOOL, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES);
