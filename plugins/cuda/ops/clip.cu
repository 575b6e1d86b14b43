// clip and clip_grad. Each thread reads tensor bounds itself, so the host never waits for them.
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
    bool inclusive;

    DEVICE wide<T> value(const tn_clip_bound &bound) const {
        if constexpr (std::is_integral_v<T>)
            return static_cast<T>(tn_clip_integer_bound(&bound));
        else
            return static_cast<wide<T>>(tn_clip_float_bound(&bound, dtype));
    }

    DEVICE clipper<T> bind() const {
        return {.low = value(low),
                .high = value(high),
                .has_low = low.present != 0,
                .has_high = high.present != 0,
                .inclusive = inclusive};
    }
};

template <class T>
bounds<T> bounds_of(const tn_call *call) {
    return {.low = tn_clip_bound_of(call, TN_CLIP_MIN),
            .high = tn_clip_bound_of(call, TN_CLIP_MAX),
            .dtype = call->inputs[0]->dtype,
            .inclusive = call->param_count > TN_CLIP_INCLUSIVE && call->params[TN_CLIP_INCLUSIVE].i};
}

tn_status clip(const tn_call *call) {
    return with_type<TN_INTEGERS, TN_INTEGERS_16, TN_FLOATS>(call->inputs[0]->dtype, [&](auto element) {
        using T = decltype(element);
        return map<T, T>(call, bounds_of<T>(call));
    });
}

tn_status clip_grad(const tn_call *call) {
    return with_type<TN_FLOATS>(call->inputs[0]->dtype, [&](auto element) {
        using T = decltype(element);
        return map<T, T, T>(call, bounds_of<T>(call));
    });
}

} // namespace

CUDA_KERNEL(clip, nullptr, clip, TN_INTEGERS, TN_INTEGERS_16, TN_FLOATS);
CUDA_KERNEL_OF_VERSION(clip_grad, 2, nullptr, clip_grad, TN_FLOATS);
