// abs, sqrt, exp and log.
#include "../engine/map.cuh"

namespace {

// CUDA's hypot errs by an ulp or two, which at the largest double is an overflow. Here the root is corrected
// by the exact residual of its square, so it is almost always correctly rounded.
DEVICE double modulus(double re, double im) {
    if (fabs(re) == HUGE_VAL || fabs(im) == HUGE_VAL)
        return HUGE_VAL;
    if (re != re || im != im || re == 0 || im == 0)
        return fabs(re) + fabs(im);
    double big = fmax(fabs(re), fabs(im));
    double small = fmin(fabs(re), fabs(im));
    double scale = 1;
    if (big > 0x1p400)
        scale = 0x1p600;
    else if (big < 0x1p-400)
        scale = 0x1p-600;
    big /= scale;
    small /= scale;
    double big_square = big * big;
    double small_square = small * small;
    double root = sqrt(big_square + small_square);
    double root_square = root * root;
    double roundings =
        fma(big, big, -big_square) + fma(small, small, -small_square) - fma(root, root, -root_square);
    double residual = (big_square - root_square) + small_square + roundings;
    return (root + residual / (2 * root)) * scale;
}

struct magnitude {
    template <class T>
    DEVICE T operator()(T x, absent, absent) const {
        if constexpr (std::is_integral_v<T>)
            return x > 0 ? x : wrapping_negation(x);
        else
            return narrow<T>(static_cast<wide<T>>(fabs(static_cast<double>(widen(x)))));
    }

    template <class R>
    DEVICE R operator()(complex<R> x, absent, absent) const {
        return static_cast<R>(modulus(x.re, x.im));
    }
};

tn_status run_abs(const tn_call *call) {
    return with_type<TN_INTEGERS, TN_FLOATS, TN_COMPLEXES>(call->inputs[0]->dtype, [&](auto element) {
        using T = decltype(element);
        using Out = decltype(magnitude{}(element, {}, {}));
        return map<Out, T>(call, plainly<magnitude>{});
    });
}

#define FUNCTION(name)                                                                                       \
    struct name##_of {                                                                                       \
        template <class T>                                                                                   \
        DEVICE T operator()(T x, absent, absent) const {                                                     \
            if constexpr (std::is_same_v<T, double>)                                                         \
                return name(x);                                                                              \
            else                                                                                             \
                return narrow<T>(name##f(widen(x)));                                                         \
        }                                                                                                    \
    }
FUNCTION(sqrt);
FUNCTION(exp);
FUNCTION(log);

template <class Function>
tn_status run_function(const tn_call *call) {
    return with_type<TN_FLOATS>(call->inputs[0]->dtype, [&](auto element) {
        using T = decltype(element);
        return map<T, T>(call, plainly<Function>{});
    });
}

} // namespace

CUDA_KERNEL(abs, nullptr, run_abs, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES);
CUDA_KERNEL(sqrt, nullptr, run_function<sqrt_of>, TN_FLOATS);
CUDA_KERNEL(exp, nullptr, run_function<exp_of>, TN_FLOATS);
CUDA_KERNEL(log, nullptr, run_function<log_of>, TN_FLOATS);
