// The first step for a small matrix: isolating eigenvalues, balancing and scaling. This is Parlett and
// Reinsch's balancing, as in LAPACK's gebal. All factors are powers of two, so it rounds nothing.
#pragma once

#include "eigvals_matrix.cuh"

// What takes the eigenvalues of the balanced matrix back to those of the given one.
template <class R>
struct eigenvalue_scaling {
    R first_factor, second_factor; // Their product may not fit R.
    int coupled; // The indices from here on are isolated, and the second scaling leaves them out.

    // Adding zero turns -0 into +0.
    DEVICE complex<R> undo(int index, complex<R> value) const {
        R factor = index < coupled ? second_factor : R(1);
        return value * factor * first_factor + complex<R>{};
    }
};

// Scales the first `rows` rows so that their largest part is about `target`, and returns what undoes that.
// NaN if an entry is not finite.
template <class T, class Team>
DEVICE real_type<T> scale_to(const small_matrix<T, Team> &h, int rows, real_type<T> target) {
    using R = real_type<T>;
    int last = h.n - 1;
    auto largest_in_column = [&](int column) {
        R largest = 0;
        for (int row = 0; row < rows; row++)
            largest = maximum(largest, size_of(h(row, column) * R(0.5)));
        return largest;
    };
    R largest = Team::fold(0, last, largest_in_column, [](R a, R b) { return maximum(a, b); });
    R nan_unless_finite = largest * 0;

    R power = power_of_two(largest / target);
    R inverse = invert_power(power);
    Team::each(0, last, [&](int column) {
        for (int row = 0; row < rows; row++)
            h(row, column) = h(row, column) * inverse;
    });
    return power + nan_unless_finite;
}

// Whether the index's row or column is zero off the diagonal, among the first `coupled` indices.
template <class T, class Team>
DEVICE bool is_isolated(const small_matrix<T, Team> &h, int index, int coupled) {
    constexpr int IN_ROW = 1, IN_COLUMN = 2;
    auto coupling = [&](int other) {
        if (other == index)
            return 0;
        return (size_of(h(index, other)) != 0) * IN_ROW | (size_of(h(other, index)) != 0) * IN_COLUMN;
    };
    return Team::fold(0, coupled - 1, coupling, [](int a, int b) { return a | b; }) != (IN_ROW | IN_COLUMN);
}

// Takes out the index's row and column, and puts its diagonal entry at `last`, alone.
template <class T, class Team>
DEVICE void move_to_end(const small_matrix<T, Team> &h, int index, int last) {
    T eigenvalue = h(index, index);
    Team::each(0, last, [&](int row) {
        for (int column = index; column < last; column++)
            h(row, column) = h(row, column + 1);
        h(row, last) = T{};
    });
    Team::each(0, last, [&](int column) {
        for (int row = index; row < last; row++)
            h(row, column) = h(row + 1, column);
        h(last, column) = column == last ? eigenvalue : T{};
    });
}

// An isolated index has an exact eigenvalue, and goes to the end. The others keep their order, so that blocks
// of different sizes stay apart. Returns how many others there are.
template <class T, class Team>
DEVICE int isolate(const small_matrix<T, Team> &h) {
    int coupled = h.n;
    int index = coupled - 1;
    while (index >= 0) {
        if (is_isolated(h, index, coupled)) {
            coupled--;
            move_to_end(h, index, coupled);
            index = coupled - 1; // That may have isolated any of the others.
        } else {
            index--;
        }
    }
    return coupled;
}

// The 2-norm of the n entries line(i). Balancing by 1-norms would ruin the conditioning of a Hessenberg
// matrix.
template <class Team, class Line>
DEVICE auto two_norm(int n, Line line) {
    auto scale = power_of_two(sum_over<Team>(0, n - 1, [&](int i) { return size_of(line(i)); }));
    auto unit = invert_power(scale);
    return root(sum_over<Team>(0, n - 1, [&](int i) { return squared(line(i) * unit); })) * scale;
}

// Brings the norms of the index's row and column together. False if that would gain little.
template <class T, class Team>
DEVICE bool balance_index(const small_matrix<T, Team> &h, int index) {
    using R = real_type<T>;
    R row = two_norm<Team>(h.n, [&](int other) { return h(index, other); });
    R column = two_norm<Team>(h.n, [&](int other) { return h(other, index); });
    if (row <= limits<R>::SMALLEST || column <= limits<R>::SMALLEST)
        return false;

    constexpr R TO_NEAREST = 1.4142; // The root of 2, since power_of_two rounds down.
    constexpr R WORTHWHILE = 0.95;   // The sum of the two norms must fall to this share.
    R factor = power_of_two(root(row) / root(column) * TO_NEAREST);
    R inverse = invert_power(factor);
    if (column * factor + row * inverse >= WORTHWHILE * (row + column))
        return false;

    Team::each(0, h.n - 1, [&](int other) {
        if (other != index) {
            h(index, other) = h(index, other) * inverse;
            h(other, index) = h(other, index) * factor;
        }
    });
    return true;
}

// Balancing happens near the top of the range, where the smallest entries survive. False if not finite.
template <class T, class R, class Team>
DEVICE bool balance(const small_matrix<T, Team> &h, eigenvalue_scaling<R> *scaling) {
    constexpr R HEADROOM = 32768; // For the sums in a row's norm.
    scaling->first_factor = scale_to(h, h.n, 1 / limits<R>::SMALLEST / HEADROOM);
    if (scaling->first_factor != scaling->first_factor)
        return false;

    scaling->coupled = isolate(h);
    bool changed = true;
    while (changed) {
        changed = false;
        for (int index = 0; index < h.n; index++)
            changed |= balance_index(h, index);
    }

    scaling->second_factor = scale_to(h, scaling->coupled, limits<R>::WORKING_SIZE / 2);
    return true;
}
