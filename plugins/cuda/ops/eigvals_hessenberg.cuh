// The second step for a small matrix: reduction to Hessenberg form by Householder reflectors.
//
//     for k in 0 to n - 3:  H = P H P,  where P = I - tau v v* clears column k below its subdiagonal
#pragma once

#include "eigvals_matrix.cuh"

template <class T>
struct polar {
    real_type<T> modulus;
    T phase; // 1 for a zero.
};

template <class T>
DEVICE polar<T> polar_form(T x) {
    using R = real_type<T>;
    if constexpr (IS_REAL<T>) {
        return {size_of(x), x < 0 ? R(-1) : R(1)};
    } else {
        R scale = power_of_two(size_of(x));
        T scaled = x * invert_power(scale);
        R modulus = root(squared(scaled));
        if (modulus == 0)
            return {0, {1, 0}};
        return {modulus * scale, scaled * (1 / modulus)};
    }
}

// Turns the `count` values v(i) into a Householder vector, and returns tau. The reflector maps those values
// to (`head`, 0, ..., 0).
template <class Team, class T, class Vector>
DEVICE real_type<T> householder(Vector v, int count, T *head) {
    using R = real_type<T>;
    *head = v(0);
    R tail_size = sum_over<Team>(1, count - 1, [&](int i) { return size_of(v(i)); });
    if (tail_size == 0)
        return 0;

    R size = power_of_two(tail_size + size_of(*head));
    R unit = invert_power(size);
    T first = *head * unit;
    R tail_squares = sum_over<Team>(1, count - 1, [&](int i) { return squared(v(i) * unit); });
    R norm = root(tail_squares + squared(first));

    polar<T> parts = polar_form(first);
    first = parts.phase * (parts.modulus + norm);
    *head = parts.phase * (-norm * size);
    Team::each(0, count - 1, [&](int i) { v(i) = i == 0 ? first : v(i) * unit; });
    // From v as it was rounded, so that the reflector stays unitary.
    return 2 / (tail_squares + squared(first));
}

// Applies I - tau v v* to the `count` rows and columns from `first`, from the left up to `last_column`, and
// from the right between `first_row` and `last_row`.
template <class T, class Team, class Vector>
DEVICE void reflect(const small_matrix<T, Team> &h, Vector v, real_type<T> tau, int first, int count,
                    int last_column, int first_row, int last_row) {
    if (tau == 0)
        return;

    Team::each(first, last_column, [&](int column) {
        T sum = {};
        for (int i = 0; i < count; i++)
            sum = multiply_add(conjugate(v(i)), h(first + i, column), sum);
        for (int i = 0; i < count; i++)
            h(first + i, column) = multiply_add(v(i), sum * -tau, h(first + i, column));
    });

    Team::each(first_row, last_row, [&](int row) {
        T sum = {};
        for (int i = 0; i < count; i++)
            sum = multiply_add(h(row, first + i), v(i), sum);
        for (int i = 0; i < count; i++)
            h(row, first + i) = multiply_add(conjugate(v(i)), sum * -tau, h(row, first + i));
    });
}

// Each vector lives in the column that it clears.
template <class T, class Team>
DEVICE void reduce_to_hessenberg(const small_matrix<T, Team> &h) {
    int last = h.n - 1;
    for (int k = 0; k + 1 < last; k++) {
        auto v = [&](int i) -> T & { return h(k + 1 + i, k); };
        int count = last - k;
        T head;
        real_type<T> tau = householder<Team>(v, count, &head);
        reflect(h, v, tau, k + 1, count, last, 0, last);
        Team::each(0, count - 1, [&](int i) { v(i) = i == 0 ? head : T{}; });
    }
}
