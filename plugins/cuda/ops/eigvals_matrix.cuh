// The small matrix that a team solves, and arithmetic that is spelled alike for real and complex entries.
// In these files T is an entry's type, and R is its real type.
#pragma once

#include <float.h>

#include "../engine/elements.cuh"
#include "eigvals_team.cuh"

template <class R>
DEVICE R size_of(R x) {
    return x < 0 ? -x : x;
}

// The 1-norm, which needs no root.
template <class R>
DEVICE R size_of(complex<R> x) {
    return size_of(x.re) + size_of(x.im);
}

template <class R>
DEVICE R conjugate(R x) {
    return x;
}

template <class R>
DEVICE complex<R> conjugate(complex<R> x) {
    return {x.re, -x.im};
}

template <class R>
DEVICE complex<R> as_complex(R x) {
    return {x, 0};
}

template <class R>
DEVICE complex<R> as_complex(complex<R> x) {
    return x;
}

// a b + c. The backend is built without contraction, but these bits need not match a CPU's.
template <class T>
DEVICE T multiply_add(T a, T b, T c) {
    if constexpr (std::is_floating_point_v<T>)
        return fma(a, b, c);
    else
        return a * b + c;
}

DEVICE float root(float x) {
    return sqrtf(x);
}

DEVICE double root(double x) {
    return sqrt(x);
}

// The power of two at or below x, within the range where its reciprocal is normal too.
DEVICE float power_of_two(float x) {
    return tn_f32_from_bits(tn_f32_bits(fminf(fmaxf(x, FLT_MIN), 1 / FLT_MIN)) & 0x7f800000);
}

DEVICE double power_of_two(double x) {
    return tn_f64_from_bits(tn_f64_bits(fmin(fmax(x, DBL_MIN), 1 / DBL_MIN)) & 0x7ff0000000000000);
}

// 1 / x for a result of power_of_two. Negating the exponent is exact, and far cheaper than a division.
DEVICE float invert_power(float x) {
    return tn_f32_from_bits(2 * tn_f32_bits(1.0F) - tn_f32_bits(x));
}

DEVICE double invert_power(double x) {
    return tn_f64_from_bits(2 * tn_f64_bits(1.0) - tn_f64_bits(x));
}

template <class T>
using real_type = decltype(size_of(T{}));

template <class T>
constexpr bool IS_REAL = std::is_same_v<T, real_type<T>>;

template <class T>
DEVICE real_type<T> squared(T x) {
    return as_complex(x * conjugate(x)).re;
}

// The largest entry is scaled to near WORKING_SIZE. It is as high as lets a sweep square its entries, which
// leaves the most room below for the small ones.
template <class R>
struct limits;

template <>
struct limits<float> {
    static constexpr float EPSILON = FLT_EPSILON;
    static constexpr float SMALLEST = FLT_MIN;
    static constexpr float WORKING_SIZE = 0x1p50F;
};

template <>
struct limits<double> {
    static constexpr double EPSILON = DBL_EPSILON;
    static constexpr double SMALLEST = DBL_MIN;
    static constexpr double WORKING_SIZE = 0x1p470;
};

// In shared memory. Where each thread has a matrix, a warp's are interleaved, so that its accesses fall side
// by side. Where a warp has one, the pitch is odd, so that those to a column do too.
template <class T, class Team>
struct small_matrix {
    static constexpr int SPACING = std::is_same_v<Team, one_thread> ? WARP : 1;
    T *entries;
    int n;

    static DEVICE int pitch_for(int n) {
        return SPACING == 1 ? n | 1 : n;
    }

    DEVICE T &operator()(int row, int column) const {
        return entries[(row * pitch_for(n) + column) * SPACING];
    }
};
