// pad. Along each axis, y[c] = x[c - before]. A coordinate outside x gives the constant, or is folded back
// inside.
#include <algorithm>

#include "../engine/map.cuh"
#include "../engine/move.cuh"

namespace {

// `before` and `kept` are after any cropping. Strides are in bytes.
struct pad_axis {
    fast_divider length;
    int64_t before, kept;
    int64_t output_stride, input_stride;
    int64_t skipped =
        0; // The coordinates from `before` on are so many further. It is `kept` to reach only the borders.
};

struct pad_route {
    pad_axis axes[TN_MAX_RANK]; // The innermost first.
    int32_t rank;
    int64_t mode;
    int64_t cropped_offset; // Of the first element of the input that is kept.
    int64_t target_offset;  // Of the first element that the axes reach.
    const void *constant;   // If this is null, the constant is the first bytes of `attribute`.
    uint64_t attribute[2];

    // Brings a coordinate outside [0, kept) inside, by the edge, wrap or reflect mode.
    DEVICE int64_t folded(int64_t i, int64_t kept) const {
        if (mode == TN_PAD_EDGE || kept <= 1)
            return i < 0 ? 0 : kept - 1;

        int64_t period = mode == TN_PAD_WRAP ? kept : 2 * kept - 2;
        int64_t phase = i > -period && i < period ? i : i % period; // A usual pad spares the slow division.
        if (phase < 0)
            phase += period;
        return phase < kept ? phase : period - phase;
    }

    DEVICE movement find(int64_t position) const {
        movement found = {.target = target_offset, .source = cropped_offset, .has_source = true};
        ROLLED
        for (int32_t k = 0; k < rank; k++) {
            const pad_axis &axis = axes[k];
            int64_t coordinate = axis.length.divmod(&position);
            if (coordinate >= axis.before)
                coordinate += axis.skipped;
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
        last->length = fast_divider(last->kept);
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
        add_axis(&route, {.length = fast_divider(y->shape[k]),
                          .before = pads[k] + cropped_before,
                          .kept = x->shape[k] - cropped_before - cropped_after,
                          .output_stride = y->strides[k] * size,
                          .input_stride = x->strides[k] * size});
    }

    // Neighbouring threads should write neighbouring elements.
    std::stable_sort(route.axes, route.axes + route.rank, [](const pad_axis &a, const pad_axis &b) {
        return tn_magnitude(a.output_stride) < tn_magnitude(b.output_stride);
    });
    return route;
}

tn_status move_all(const tn_call *call, const pad_route &route) {
    int64_t count = 1;
    for (int32_t k = 0; k < route.rank; k++)
        count *= route.axes[k].length.divisor;
    return dispatch_size(call->outputs[0]->dtype,
                         [&](auto element) { return move<decltype(element)>(call, count, route); });
}

// The route over only the two borders of axis k.
pad_route borders_of(pad_route route, int32_t k) {
    pad_axis &axis = route.axes[k];
    axis.length = fast_divider(axis.length.divisor - axis.kept);
    axis.skipped = axis.kept;
    return route;
}

// The route over only what lies between those borders.
pad_route interior_of(pad_route route, int32_t k) {
    pad_axis &axis = route.axes[k];
    route.target_offset += axis.before * axis.output_stride;
    axis.before = 0;
    axis.length = fast_divider(axis.kept);
    return route;
}

// Following a route costs too much for every element. So the borders are peeled off, from the outermost axis
// in, and the interior is a plain copy.
tn_status move_borders_and_copy(const tn_call *call, pad_route route) {
    map_problem inside = {};
    for (int32_t k = route.rank - 1; k >= 0; k--) {
        const pad_axis axis = route.axes[k];
        TRY(move_all(call, borders_of(route, k)));
        route = interior_of(route, k);
        tn_loop_add(&inside.loop, axis.kept, axis.output_stride, axis.input_stride, 0, 0);
    }

    inside.buffers = {{&at<char>(call->outputs[0]->data, route.target_offset),
                       &at<char>(call->inputs[0]->data, route.cropped_offset)}};
    return copy_elements(call, inside, call->outputs[0]->dtype);
}

tn_status pad(const tn_call *call) {
    constexpr int64_t MIN_FOR_MORE_LAUNCHES = 1 << 19;
    pad_route route = route_of(call);
    bool keeps_any =
        std::all_of(route.axes, route.axes + route.rank, [](const pad_axis &axis) { return axis.kept > 0; });
    if (keeps_any && tn_tensor_count(call->outputs[0]) >= MIN_FOR_MORE_LAUNCHES)
        return move_borders_and_copy(call, route);
    return move_all(call, route);
}

} // namespace

CUDA_KERNEL(pad, nullptr, pad, TN_BOOL, TN_INTEGERS, TN_INTEGERS_16, TN_FLOATS, TN_COMPLEXES);
