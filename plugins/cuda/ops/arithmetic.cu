// add, sub, mul and div.
#include "../engine/map.cuh"

namespace {

template <class T>
DEVICE T integer_quotient(T a, T b) {
    if (b == 0)
        return 0;
    if (static_cast<int64_t>(b) == -1)
        return wrapping_negation(a); // Dividing the lowest value would overflow.
    return static_cast<T>(a / b);
}

template <char op>
struct binary {
    template <class T>
    static DEVICE T apply(T a, T b) {
        if constexpr (op == '+')
            return a + b;
        else if constexpr (op == '-')
            return a - b;
        else if constexpr (op == '*')
            return a * b;
        else
            return a / b;
    }

    template <class T>
    DEVICE T operator()(T a, T b, absent) const {
        if constexpr (!std::is_integral_v<T>)
            return narrow<T>(apply(widen(a), widen(b)));
        else if constexpr (op == '/')
            return integer_quotient(a, b);
        else
            return static_cast<T>(apply(static_cast<wrapping<T>>(a), static_cast<wrapping<T>>(b)));
    }
};

template <char op, tn_dtype... dtypes>
tn_status run_binary(const tn_call *call) {
    return map_binary<dtypes...>(call, binary<op>{});
}

} // namespace

CUDA_KERNEL(add, nullptr, (run_binary<'+', TN_INTEGERS, TN_FLOATS, TN_COMPLEXES>), TN_INTEGERS, TN_FLOATS,
            TN_COMPLEXES);
CUDA_KERNEL(sub, nullptr, (run_binary<'-', TN_INTEGERS, TN_FLOATS, TN_COMPLEXES>), TN_INTEGERS, TN_FLOATS,
            TN_COMPLEXES);
CUDA_KERNEL(mul, nullptr, (run_binary<'*', TN_INTEGERS, TN_FLOATS, TN_COMPLEXES>), TN_INTEGERS, TN_FLOATS,
            TN_COMPLEXES);
CUDA_KERNEL(div, nullptr, (run_binary<'/', TN_INTEGERS, TN_FLOATS>), TN_INTEGERS, TN_FLOATS);
