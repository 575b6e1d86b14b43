// The second step for a small matrix: reduction to Hessenberg form by Householder reflectors.
#pragma once

#include "eigvals_matrix.cuh"

// x / |x|, or 1 for a zero.
template <class T>
DEVICE T phase_of(T x, [[maybe_unused]] real_type<T> modulus) {
    if constexpr (IS_REAL<T>) {
        return x < 0 ? -1 : 1;
    } else {
        if (modulus == 0)
            return {1, 0};
        return x * (1 / modulus);
    }
}

// Turns the `count` values v(i) into a Householder vector, and returns tau. `head` gets what is left of them.
template <class T, class Vector>
DEVICE real_type<T> householder(Vector v, int count, T *head) {
    using R = real_type<T>;
    *head = v(0);
    R tail_size = 0;
    for (int i = 1; i < count; i++)
        tail_size += size_of(v(i));
    if (tail_size == 0)
        return 0;

    R size = power_of_two(tail_size + size_of(v(0)));
    R unit = 1 / size;
    v(0) = v(0) * unit;
    R tail_squares = 0;
    for (int i = 1; i < count; i++) {
        v(i) = v(i) * unit;
        tail_squares += squared(v(i));
    }
    R norm = root(tail_squares + squared(v(0)));

    R head_scale = power_of_two(size_of(v(0)));
    T scaled_head = v(0) * (1 / head_scale);
    R scaled_modulus = root(squared(scaled_head));
    T phase = phase_of(scaled_head, scaled_modulus);
    v(0) = phase * (scaled_modulus * head_scale + norm);
    *head = phase * (-norm * size);
    // From v as it was rounded, so that the reflector stays unitary.
    return 2 / (tail_squares + squared(v(0)));
}

// Applies I - tau v v* to the `count` rows and columns from `first`, within the given ranges of the others.
template <class T, class Vector>
DEVICE void reflect(const small_matrix<T> &h, Vector v, real_type<T> tau, int first, int count,
                    int last_column, int first_row, int last_row) {
    if (tau == 0)
        return;
    for (int column = first; column <= last_column; column++) {
        T sum = {};
        for (int i = 0; i < count; i++)
            sum = sum + conjugate(v(i)) * h(first + i, column);
        for (int i = 0; i < count; i++)
            h(first + i, column) = h(first + i, column) - v(i) * (sum * tau);
    }
    for (int row = first_row; row <= last_row; row++) {
        T sum = {};
        for (int i = 0; i < count; i++)
            sum = sum + h(row, first + i) * v(i);
        for (int i = 0; i < count; i++)
            h(row, first + i) = h(row, first + i) - conjugate(v(i)) * (sum * tau);
    }
}

// Each vector lives in the column that it clears.
template <class T>
DEVICE void reduce_to_hessenberg(const small_matrix<T> &h) {
    int last = h.n - 1;
    for (int k = 0; k + 1 < last; k++) {
        auto v = [&](int i) -> T & { return h(k + 1 + i, k); };
        int count = last - k;
        T head;
        real_type<T> tau = householder(v, count, &head);
        reflect(h, v, tau, k + 1, count, last, 0, last);
        v(0) = head;
        for (int i = 1; i < count; i++)
            v(i) = T{};
    }
}
