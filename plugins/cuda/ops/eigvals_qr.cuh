// The last step for a small matrix: shifted QR on its Hessenberg form. Real matrices take Francis double
// shifts, and complex ones Wilkinson shifts. A block is the rows and columns from `low` to `high`, both
// included.
#pragma once

#include "eigvals_hessenberg.cuh"

// Counted in sweeps since an eigenvalue was last found.
constexpr int EXCEPTIONAL_PERIOD = 10;
constexpr int STALLED = 3 * EXCEPTIONAL_PERIOD;

// One of the square roots of z. Where T is real, so is z.
template <class T, class R>
DEVICE complex<R> complex_root(complex<R> z) {
    R big;
    if constexpr (IS_REAL<T>) {
        big = root(size_of(z.re));
    } else {
        R scale = power_of_two(size_of(z));
        R re = z.re / scale;
        R im = z.im / scale;
        R modulus = root(re * re + im * im) * scale;
        big = root((modulus + size_of(z.re)) / 2);
    }
    R small = big == 0 ? 0 : z.im / (2 * big);
    if (z.re < 0)
        return {small, big};
    return {big, small};
}

// The eigenvalues of a 2 by 2. `near` is the one closer to its last entry.
template <class R>
struct eigenvalue_pair {
    complex<R> near, far;
};

// The eigenvalues of the 2 by 2 that ends at `last`. With g = (a - d) / 2 they are d - bc / z and a + bc / z,
// where z = g + sqrt(g^2 + bc) and nothing cancels.
template <class T, class Team>
DEVICE eigenvalue_pair<real_type<T>> solve_two_by_two(const small_matrix<T, Team> &h, int last) {
    using R = real_type<T>;
    T a = h(last - 1, last - 1);
    T b = h(last - 1, last);
    T c = h(last, last - 1);
    T d = h(last, last);

    R unit = invert_power(power_of_two(size_of(a - d) + root(size_of(b)) * root(size_of(c))));
    complex<R> gap = as_complex((a - d) * (unit / 2));
    complex<R> coupling = size_of(b) == 0 ? complex<R>{} : as_complex((b * unit) * c);
    complex<R> discriminant = gap * gap + coupling * unit;
    complex<R> width = complex_root<T>(discriminant);
    if (gap.re * width.re + gap.im * width.im < 0)
        width = width * R(-1);

    if (IS_REAL<T> && discriminant.re < 0) {
        complex<R> upper = {as_complex(a + d).re / 2, size_of(width.im) / unit};
        return {.near = conjugate(upper), .far = upper};
    }

    complex<R> z = gap + width;
    R z_squared = z.re * z.re + z.im * z.im;
    complex<R> correction = {};
    if (z_squared > limits<R>::SMALLEST)
        correction = coupling * (conjugate(z) * (1 / z_squared));
    return {.near = as_complex(d) - correction, .far = as_complex(a) + correction};
}

// One implicit QR sweep over the block, with a single shift. Givens rotations lose less than reflectors do in
// complex arithmetic.
template <class R, class Team>
DEVICE void complex_sweep(const small_matrix<complex<R>, Team> &h, int low, int high, complex<R> shift) {
    using T = complex<R>;
    for (int k = low; k < high; k++) {
        // The first rotation brings in the shift, and the others chase the bulge that it makes.
        bool chasing = k > low;
        T c = chasing ? h(k, k - 1) : h(low, low) - shift;
        T s = chasing ? h(k + 1, k - 1) : h(low + 1, low);
        if (size_of(s) == 0)
            continue;

        R size = power_of_two(size_of(c) + size_of(s));
        R unit = invert_power(size);
        R norm = root(squared(c * unit) + squared(s * unit));
        c = c * unit * (1 / norm);
        s = s * unit * (1 / norm);
        if (chasing)
            Team::each(k, k + 1, [&](int row) { h(row, k - 1) = {row == k ? norm * size : 0, 0}; });

        // Rotate two rows, and then two columns.
        Team::each(k, high, [&](int column) {
            T x = h(k, column);
            T y = h(k + 1, column);
            h(k, column) = conjugate(c) * x + conjugate(s) * y;
            h(k + 1, column) = c * y - s * x;
        });
        Team::each(low, k + 2 < high ? k + 2 : high, [&](int row) {
            T x = h(row, k);
            T y = h(row, k + 1);
            h(row, k) = c * x + s * y;
            h(row, k + 1) = conjugate(c) * y - conjugate(s) * x;
        });
    }
}

// One Francis step: a sweep that shifts by `shift` and its conjugate at once. The bulge starts as the first
// column of (H - shift)(H - conj shift), and 3 by 3 reflectors chase it down the diagonal.
template <class R, class Team>
DEVICE void real_sweep(const small_matrix<R, Team> &h, int low, int high, complex<R> shift) {
    R x = h(low, low) - shift.re;
    R unit = invert_power(power_of_two(size_of(x) + size_of(shift.im) + size_of(h(low + 1, low))));
    R below = h(low + 1, low) * unit;
    R bulge[3];
    bulge[0] = below * h(low, low + 1) + x * (x * unit) + shift.im * (shift.im * unit);
    bulge[1] = below * (x + (h(low + 1, low + 1) - shift.re));
    bulge[2] = below * h(low + 2, low + 1);

    auto v = [&](int i) -> R & { return bulge[i]; };
    for (int k = low; k < high; k++) {
        bool chasing = k > low;
        bool has_third_row = k + 2 <= high;
        if (chasing) {
            bulge[0] = h(k, k - 1);
            bulge[1] = h(k + 1, k - 1);
            bulge[2] = has_third_row ? h(k + 2, k - 1) : 0;
        }

        R head;
        R tau = householder<one_thread>(v, 3, &head); // Every member has its own copy of the bulge.
        if (chasing)
            Team::each(k, k + 1 + has_third_row, [&](int row) { h(row, k - 1) = row == k ? head : 0; });

        // Constant counts keep the bulge in registers.
        if (has_third_row)
            reflect(h, v, tau, k, 3, high, low, static_cast<int>(imin(k + 3, high)));
        else
            reflect(h, v, tau, k, 2, high, low, high);
    }
}

// Dropping c from the 2 by 2 that ends at k moves its eigenvalues by about bc / (a - d). Following Ahues
// and Tisseur, that must be lost in the rounding of each, or a small one beside a large one would be wrong.
template <class T, class R, class Team>
DEVICE bool is_negligible(const small_matrix<T, Team> &h, int k, R floor) {
    constexpr R EPSILON = limits<R>::EPSILON;
    R a = size_of(h(k - 1, k - 1));
    R b = size_of(h(k - 1, k));
    R c = size_of(h(k, k - 1));
    R d = size_of(h(k, k));

    if (c <= floor)
        return true;
    if (c > EPSILON * (a + d))
        return false;

    R min_diagonal = a < d ? a : d;
    R gap = size_of(h(k - 1, k - 1) - h(k, k)) + EPSILON * min_diagonal;
    R unit = invert_power(power_of_two(gap + b));
    return c * (b * unit) <= EPSILON * min_diagonal * (gap * unit);
}

// The largest entry on the three middle diagonals of the block that ends at `high`.
template <class T, class Team>
DEVICE real_type<T> largest_in_block(const small_matrix<T, Team> &h, int high) {
    real_type<T> largest = 0;
    for (int k = high; k > 0 && size_of(h(k, k - 1)) != 0; k--)
        for (int corner = 0; corner < 4; corner++) {
            real_type<T> size = size_of(h(k - corner / 2, k - corner % 2));
            largest = size > largest ? size : largest;
        }
    return largest;
}

// Zeroes the last negligible subdiagonal entry up to `high`, and returns where the block after it starts.
template <class T, class Team>
DEVICE int deflate(const small_matrix<T, Team> &h, int high, int sweeps) {
    using R = real_type<T>;
    R floor = limits<R>::SMALLEST / limits<R>::EPSILON;
    if (sweeps >= STALLED)
        floor += limits<R>::EPSILON * largest_in_block(h, high); // Settle for accuracy relative to the block.

    int low = Team::find_last(high, [&](int k) { return is_negligible(h, k, floor); });
    if (low > 0)
        Team::once([&] { h(low, low - 1) = T{}; });
    return low;
}

// An arbitrary shift, to break a cycle. The block has at min_diagonal three rows.
template <class T, class Team>
DEVICE complex<real_type<T>> exceptional_shift(const small_matrix<T, Team> &h, int high) {
    using R = real_type<T>;
    R size = size_of(h(high, high - 1)) + size_of(h(high - 1, high - 2));
    return as_complex(h(high, high)) + complex<R>{R(0.75), R(0.66)} * size;
}

// Calls `emit(index, value)` for each eigenvalue. False if the iteration does not converge.
template <class T, class Emit, class Team>
DEVICE bool iterate_qr(const small_matrix<T, Team> &h, Emit emit) {
    using R = real_type<T>;
    const int max_sweeps = 30 * static_cast<int>(imax(h.n, 10)); // LAPACK's limit.
    int sweeps = 0;
    int high = h.n - 1;
    while (high >= 0) {
        int low = deflate(h, high, sweeps);
        eigenvalue_pair<R> corner = {.near = as_complex(h(high, high)), .far = {}};
        if (low < high)
            corner = solve_two_by_two(h, high);

        // A block of one or two rows has converged.
        if (high - low < 2) {
            Team::each(low, high, [&](int index) { emit(index, index == high ? corner.near : corner.far); });
            high = low - 1;
            sweeps = 0;
            continue;
        }

        sweeps++;
        if (sweeps > max_sweeps)
            return false;
        complex<R> shift = corner.near;
        if (sweeps % EXCEPTIONAL_PERIOD == 0)
            shift = exceptional_shift(h, high);
        if constexpr (IS_REAL<T>)
            real_sweep(h, low, high, shift);
        else
            complex_sweep(h, low, high, shift);
    }
    return true;
}
