// neg.
#include "../engine/map.cuh"

namespace {

struct negation {
    template <class T>
    DEVICE T operator()(T x, absent, absent) const {
        if constexpr (std::is_integral_v<T>)
            return wrapping_negation(x);
        else
            return narrow<T>(-widen(x));
    }

    template <class R>
    DEVICE complex<R> operator()(complex<R> x, absent, absent) const {
        return {-x.re, -x.im};
    }
};

tn_status run_neg(const tn_call *call) {
    return map_unary<TN_INTEGERS, TN_FLOATS, TN_COMPLEXES>(call, negation{});
}

} // namespace

CUDA_KERNEL(neg, nullptr, run_neg, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES);
