// cast. Pairs of dtypes that differ only in a sign or a range share a kernel.
#include "../engine/map.cuh"

namespace {

struct truth {
    template <class T>
    DEVICE uint8_t operator()(T x, absent, absent) const {
        return widen(x) != 0;
    }
};

// A bool is any byte, and counts as 0 or 1.
template <class T>
DEVICE T as_number(T x, bool is_bool) {
    if constexpr (std::is_same_v<T, uint8_t>)
        return is_bool ? x != 0 : x;
    else
        return x;
}

// Bits is the unsigned type of the result's size. The range is that of the result's dtype.
template <class Bits>
struct to_integer {
    bool from_bool;
    int64_t lowest, highest;

    template <class T>
    DEVICE Bits operator()(T x, absent, absent) const {
        if constexpr (std::is_integral_v<T>) {
            return static_cast<Bits>(as_number(x, from_bool));
        } else {
            using whole = std::conditional_t<sizeof(Bits) == 8, int64_t, int32_t>;
            wide<T> value = widen(x);

            // A float saturates, and NaN gives 0.
            if (value >= static_cast<wide<T>>(highest))
                return static_cast<Bits>(highest);
            if (value <= static_cast<wide<T>>(lowest))
                return static_cast<Bits>(lowest);
            return value != value ? 0 : static_cast<Bits>(static_cast<whole>(value));
        }
    }
};

// What does not fit f32 is first rounded to odd on its way to 16 bits, so that it is rounded only once.
template <class Out>
struct to_float {
    bool from_bool;

    template <class T>
    DEVICE Out operator()(T x, absent, absent) const {
        constexpr bool FITS_F32 = sizeof(T) < 4 || std::is_same_v<T, float>;
        if constexpr (sizeof(Out) > 2 || FITS_F32)
            return narrow<Out>(static_cast<wide<Out>>(widen(as_number(x, from_bool))));
        else if constexpr (std::is_same_v<T, int64_t>)
            return narrow<Out>(tn_f64_to_f32_odd(tn_i64_to_f64_odd(x)));
        else
            return narrow<Out>(tn_f64_to_f32_odd(x));
    }
};

template <class Function>
tn_status convert(const tn_call *call, Function function) {
    return map_unary<TN_BOOL, TN_INTEGERS, TN_INTEGERS_16, TN_FLOATS>(call, function);
}

template <class Bits>
tn_status convert_to_integer(const tn_call *call) {
    tn_dtype dtype = call->outputs[0]->dtype;
    return convert(call, to_integer<Bits>{call->inputs[0]->dtype == TN_BOOL, tn_integer_min(dtype),
                                          tn_integer_max(dtype)});
}

tn_status cast(const tn_call *call) {
    tn_dtype dtype = call->outputs[0]->dtype;
    if (dtype == TN_BOOL)
        return convert(call, truth{});
    if (tn_dtype_is_float(dtype))
        return dispatch_dtype<TN_FLOATS>(dtype, [&](auto result) {
            return convert(call, to_float<decltype(result)>{call->inputs[0]->dtype == TN_BOOL});
        });

    switch (tn_dtype_size(dtype)) {
    case 1:
        return convert_to_integer<uint8_t>(call);
    case 2:
        return convert_to_integer<uint16_t>(call);
    case 4:
        return convert_to_integer<uint32_t>(call);
    default:
        return convert_to_integer<uint64_t>(call);
    }
}

} // namespace

CUDA_KERNEL_OF_VERSION(cast, 2, nullptr, cast, TN_BOOL, TN_INTEGERS, TN_INTEGERS_16, TN_FLOATS);
