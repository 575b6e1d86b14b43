#include <algorithm>

#include "../engine/move.cuh"

namespace {

// `before` and `kept` are after any cropping. Strides are in bytes.
struct pad_axis {
    divider length;
    int64_t before, kept;
    int64_t output_stride, input_stride;
};

struct pad_route {
    pad_axis axes[TN_MAX_RANK]; // The innermost first.
    int32_t rank;
    int64_t mode;
    int64_t cropped_offset; // Of the first element of the input that is kept.
    const void *constant;   // If this is null, the constant starts with `attribute`.
    uint64_t attribute[2];

    // Brings a coordinate outside [0, kept) inside, by the edge, wrap or reflect mode.
    DEVICE int64_t folded(int64_t i, int64_t kept) const {
        if (mode == TN_PAD_EDGE || kept <= 1)
            return i < 0 ? 0 : kept - 1;
        int64_t period = mode == TN_PAD_WRAP ? kept : 2 * kept - 2;
        int64_t phase = i % period;
        if (phase < 0)
            phase += period;
        return phase < kept ? phase : period - phase;
    }

    DEVICE movement find(int64_t position) const {
        movement found = {.target = 0, .source = cropped_offset, .has_source = true};
        ROLLED
        for (int32_t k = 0; k < rank; k++) {
            const pad_axis &axis = axes[k];
            int64_t coordinate = axis.length.split(&position);
            int64_t i = coordinate - axis.before;
            found.target += coordinate * axis.output_stride;
            if (i >= 0 && i < axis.kept)
                found.source += i * axis.input_stride;
            else if (mode == TN_PAD_CONSTANT)
                found.has_source = false;
            else
                found.source += folded(i, axis.kept) * axis.input_stride;
        }
        return found;
    }

    template <class T>
    DEVICE T filler() const {
        if (constant)
            return *static_cast<const T *>(constant);
        T value;
        memcpy(&value, attribute, sizeof value);
        return value;
    }
};

// A negative pad crops.
int64_t cropped_by(int64_t pad) {
    return pad < 0 ? -pad : 0;
}

bool is_unpadded(const pad_axis &axis) {
    return axis.before == 0 && axis.kept == axis.length.divisor;
}

// Neighbours without pads are joined where they can be.
void add_axis(pad_route *route, const pad_axis &added) {
    if (is_unpadded(added) && added.kept == 1)
        return;
    pad_axis *last = route->rank ? &route->axes[route->rank - 1] : nullptr;
    bool joins = last && is_unpadded(*last) && is_unpadded(added) &&
                 added.output_stride == last->output_stride * last->kept &&
                 added.input_stride == last->input_stride * last->kept;
    if (joins) {
        last->kept *= added.kept;
        last->length = divider(last->kept);
    } else {
        route->axes[route->rank++] = added;
    }
}

pad_route route_of(const tn_call *call) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];
    const int64_t *pads = call->params[TN_PAD_PADS].list;
    int64_t size = tn_dtype_size(y->dtype);
    pad_route route = {};
    route.mode = call->params[TN_PAD_MODE].i;
    route.constant = data_of(call->inputs[2]);
    route.attribute[0] = call->params[TN_PAD_VALUE].u;
    for (int32_t k = y->rank - 1; k >= 0; k--) {
        int64_t cropped_before = cropped_by(pads[k]);
        int64_t cropped_after = cropped_by(pads[y->rank + k]);
        route.cropped_offset += cropped_before * x->strides[k] * size;
        add_axis(&route, {.length = divider(y->shape[k]),
                          .before = pads[k] + cropped_before,
                          .kept = x->shape[k] - cropped_before - cropped_after,
                          .output_stride = y->strides[k] * size,
                          .input_stride = x->strides[k] * size});
    }
    std::stable_sort(route.axes, route.axes + route.rank, [](const pad_axis &a, const pad_axis &b) {
        return tn_magnitude(a.output_stride) < tn_magnitude(b.output_stride);
    });
    return route;
}

tn_status pad(const tn_call *call) {
    const tn_tensor *y = call->outputs[0];
    pad_route route = route_of(call);
    return with_size(y->dtype,
                     [&](auto element) { return move<decltype(element)>(call, tn_tensor_count(y), route); });
}

} // namespace

CUDA_KERNEL(pad, nullptr, pad, TN_BOOL, TN_INTEGERS, TN_INTEGERS_16, TN_FLOATS, TN_COMPLEXES);
