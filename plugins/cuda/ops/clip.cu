// clip is min(max(x, low), high), and clip_grad passes dy where x lies between the bounds. Each thread reads
// tensor bounds itself, so the host never waits for them.
#include <tenon/kernel/clip.h>

#include "../engine/map.cuh"

namespace {

template <class T>
struct clipper {
    wide<T> low, high;
    bool has_low, has_high, inclusive;

    // clip. A NaN bound fails the first comparison and passes the second.
    DEVICE T operator()(T element, absent, absent) const {
        wide<T> x = widen(element);
        if (x < low || low != low)
            x = low;
        if (x > high || high != high)
            x = high;
        return narrow<T>(x);
    }

    DEVICE bool is_above_low(T x) const {
        return !has_low || low < widen(x) || (inclusive && widen(x) == low);
    }

    DEVICE bool is_below_high(T x) const {
        return !has_high || widen(x) < high || (inclusive && widen(x) == high);
    }

    // clip_grad.
    DEVICE T operator()(T x, T dy, absent) const {
        return is_above_low(x) && is_below_high(x) ? dy : T{};
    }
};

template <class T>
struct bounds {
    tn_clip_bound low, high;
    tn_dtype dtype;
    clipper<T> from_attributes; // Complete, unless a bound is a tensor.

    DEVICE wide<T> value(const tn_clip_bound &bound) const {
        if constexpr (std::is_integral_v<T>)
            return static_cast<T>(tn_clip_integer_bound(&bound));
        else
            return static_cast<wide<T>>(tn_clip_float_bound(&bound, dtype));
    }

    DEVICE clipper<T> bind() const {
        clipper<T> bound = from_attributes;
        if (low.element)
            bound.low = value(low);
        if (high.element)
            bound.high = value(high);
        return bound;
    }
};

template <class T>
bounds<T> bounds_of(const tn_call *call) {
    bounds<T> given = {.low = tn_clip_bound_of(call, TN_CLIP_MIN),
                       .high = tn_clip_bound_of(call, TN_CLIP_MAX),
                       .dtype = call->inputs[0]->dtype,
                       .from_attributes = {}};
    given.from_attributes = {.low = given.low.element ? wide<T>{} : given.value(given.low),
                             .high = given.high.element ? wide<T>{} : given.value(given.high),
                             .has_low = given.low.present != 0,
                             .has_high = given.high.present != 0,
                             .inclusive =
                                 call->param_count > TN_CLIP_INCLUSIVE && call->params[TN_CLIP_INCLUSIVE].i};
    return given;
}

tn_status clip(const tn_call *call) {
    return dispatch_dtype<TN_INTEGERS, TN_INTEGERS_16, TN_FLOATS>(call->inputs[0]->dtype, [&](auto element) {
        using T = decltype(element);
        return map<T, T>(call, bounds_of<T>(call));
    });
}

tn_status clip_grad(const tn_call *call) {
    return dispatch_dtype<TN_FLOATS>(call->inputs[0]->dtype, [&](auto element) {
        using T = decltype(element);
        return map<T, T, T>(call, bounds_of<T>(call));
    });
}

} // namespace

CUDA_KERNEL(clip, nullptr, clip, TN_INTEGERS, TN_INTEGERS_16, TN_FLOATS);
CUDA_KERNEL_OF_VERSION(clip_grad, 2, nullptr, clip_grad, TN_FLOATS);
