// abs.
#include "../engine/map.cuh"

namespace {

// CUDA's hypot errs by an ulp or two, which at the largest double is an overflow. Here the root is corrected
// by the exact residual of its square, so it is almost always correctly rounded.
DEVICE double modulus(double re, double im) {
    if (fabs(re) == HUGE_VAL || fabs(im) == HUGE_VAL)
        return HUGE_VAL;
    if (re != re || im != im || re == 0 || im == 0)
        return fabs(re) + fabs(im);

    // Scale by a power of two, so that the squares neither overflow nor underflow.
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

    // One Newton step, on big^2 + small^2 - root^2 with the rounding errors of all three squares.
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
            return narrow<T>(fabs(widen(x)));
    }

    template <class R>
    DEVICE R operator()(complex<R> x, absent, absent) const {
        return static_cast<R>(modulus(x.re, x.im));
    }
};

tn_status run_abs(const tn_call *call) {
    return map_unary<TN_INTEGERS, TN_FLOATS, TN_COMPLEXES>(call, magnitude{});
}

} // namespace

CUDA_KERNEL(abs, nullptr, run_abs, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES);
