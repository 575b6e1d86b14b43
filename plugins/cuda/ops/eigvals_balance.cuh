// The first step for a small matrix: isolating eigenvalues, balancing and scaling. All factors are powers of
// two.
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
template <class T>
DEVICE real_type<T> scale_to(const small_matrix<T> &h, int rows, real_type<T> target) {
    using R = real_type<T>;
    R largest = 0;
    R nan_unless_finite = 0;
    for (int i = 0; i < rows * h.n; i++) {
        R size = size_of(h.entry(i) * R(0.5));
        largest = size > largest ? size : largest;
        nan_unless_finite += size * 0;
    }
    R power = power_of_two(largest / target);
    R inverse = 1 / power;
    for (int i = 0; i < rows * h.n; i++)
        h.entry(i) = h.entry(i) * inverse;
    return power + nan_unless_finite;
}

// Whether the index's row or column is zero off the diagonal, among the first `coupled` indices.
template <class T>
DEVICE bool is_isolated(const small_matrix<T> &h, int index, int coupled) {
    real_type<T> row = 0;
    real_type<T> column = 0;
    for (int other = 0; other < coupled; other++)
        if (other != index) {
            row += size_of(h(index, other));
            column += size_of(h(other, index));
        }
    return row == 0 || column == 0;
}

// Takes out the index's row and column, and puts its diagonal entry at `last`, alone.
template <class T>
DEVICE void move_to_end(const small_matrix<T> &h, int index, int last) {
    T eigenvalue = h(index, index);
    for (int row = 0; row < last; row++) {
        int source_row = row + (row >= index);
        int first_moved = row < index ? index : 0;
        for (int column = first_moved; column < last; column++)
            h(row, column) = h(source_row, column + (column >= index));
    }
    for (int other = 0; other < last; other++) {
        h(other, last) = T{};
        h(last, other) = T{};
    }
    h(last, last) = eigenvalue;
}

// An isolated index has an exact eigenvalue, and goes to the end. The others keep their order, so that blocks
// of different sizes stay apart. Returns how many others there are.
template <class T>
DEVICE int isolate(const small_matrix<T> &h) {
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

// Of the n entries line(i). Balancing by 1-norms would ruin the conditioning of a Hessenberg matrix.
template <class R, class Line>
DEVICE R two_norm(int n, Line line) {
    R sum = 0;
    for (int i = 0; i < n; i++)
        sum += size_of(line(i));
    R scale = power_of_two(sum);
    R unit = 1 / scale;
    R squares = 0;
    for (int i = 0; i < n; i++)
        squares += squared(line(i) * unit);
    return root(squares) * scale;
}

// Brings the norms of the index's row and column together. False if that would gain little.
template <class T>
DEVICE bool balance_index(const small_matrix<T> &h, int index) {
    using R = real_type<T>;
    R row = two_norm<R>(h.n, [&](int other) { return h(index, other); });
    R column = two_norm<R>(h.n, [&](int other) { return h(other, index); });
    if (row <= limits<R>::SMALLEST || column <= limits<R>::SMALLEST)
        return false;
    R factor = power_of_two(root(row) / root(column) * R(1.4142));
    R inverse = 1 / factor;
    if (column * factor + row * inverse >= R(0.95) * (row + column))
        return false;
    for (int other = 0; other < h.n; other++)
        if (other != index) {
            h(index, other) = h(index, other) * inverse;
            h(other, index) = h(other, index) * factor;
        }
    return true;
}

// Balancing happens near the top of the range, where the smallest entries survive. False if not finite.
template <class T, class R>
DEVICE bool balance(const small_matrix<T> &h, eigenvalue_scaling<R> *scaling) {
    scaling->first_factor = scale_to(h, h.n, 1 / limits<R>::SMALLEST / 32768);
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
