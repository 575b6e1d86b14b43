// The eigenvalues of one small matrix, by one thread: isolation, balancing, Householder reduction, and
// shifted QR. Real matrices take Francis double shifts, and complex ones Wilkinson shifts.
#pragma once

#include <float.h>

#include "../engine/elements.cuh"

template <class R>
DEVICE R size_of(R x) {
    return x < 0 ? -x : x;
}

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

template <class T>
struct solver {
    using R = decltype(size_of(T{}));
    static constexpr bool IS_REAL = std::is_same_v<T, R>;
    static constexpr R EPSILON = sizeof(R) == 4 ? FLT_EPSILON : DBL_EPSILON,
                       SMALLEST = sizeof(R) == 4 ? FLT_MIN : DBL_MIN;

    // The largest entry is scaled to near this. It is as high as lets a sweep square its entries, which
    // leaves the most room below for the small ones.
    static constexpr R WORKING_SIZE = static_cast<R>(sizeof(R) == 4 ? 0x1p50 : 0x1p470);

    // Counted in sweeps since an eigenvalue was last found.
    static constexpr int EXCEPTIONAL_PERIOD = 10, STALLED = 3 * EXCEPTIONAL_PERIOD;

    // The matrices of a warp's threads are interleaved, so that their accesses fall side by side.
    T *entries;
    int n, spacing;
    R undo[2] = {1, 1};
    int coupled = n; // The indices from here on are isolated, and the second scaling leaves them out.

    DEVICE T &h(int row, int column) const {
        return entries[(row * n + column) * spacing];
    }

    static DEVICE R squared(T x) {
        return as_complex(x * conjugate(x)).re;
    }

    // Scales the largest part to about `target`, and returns what undoes that. NaN if an entry is not finite.
    DEVICE R scale_to(R target) const {
        R largest = 0, poison = 0;
        for (int i = 0; i < coupled * n; i++) {
            R size = size_of(h(0, i) * R(0.5));
            largest = size > largest ? size : largest;
            poison += size * 0;
        }
        R power = power_of_two(largest / target), inverse = 1 / power;
        for (int i = 0; i < coupled * n; i++)
            h(0, i) = h(0, i) * inverse;
        return power + poison;
    }

    // An index whose row or column is otherwise zero has an exact eigenvalue. It goes to the end, alone. The
    // others keep their order, so that blocks of different sizes stay apart.
    DEVICE void isolate() {
        for (int last = n - 1, index = last; index >= 0; index--) {
            R row = 0, column = 0;
            for (int other = 0; other <= last; other++)
                if (other != index) {
                    row += size_of(h(index, other));
                    column += size_of(h(other, index));
                }
            if (row != 0 && column != 0)
                continue;
            T eigenvalue = h(index, index);
            for (int i = 0; i < last; i++)
                for (int j = i < index ? index : 0; j < last; j++)
                    h(i, j) = h(i + (i >= index), j + (j >= index));
            for (int other = 0; other < last; other++)
                h(last, other) = h(other, last) = T{};
            h(last, last) = eigenvalue;
            coupled = index = last--;
        }
    }

    // Of the n entries line(i). Balancing by 1-norms would ruin the conditioning of a Hessenberg matrix.
    template <class Line>
    DEVICE R two_norm(Line line) const {
        R sum = 0, squares = 0;
        for (int i = 0; i < n; i++)
            sum += size_of(line(i));
        R scale = power_of_two(sum), unit = 1 / scale;
        for (int i = 0; i < n; i++)
            squares += squared(line(i) * unit);
        return root(squares) * scale;
    }

    DEVICE bool balance_index(int index) const {
        R row = two_norm([&](int other) { return h(index, other); });
        R column = two_norm([&](int other) { return h(other, index); });
        if (row <= SMALLEST || column <= SMALLEST)
            return false;
        R factor = power_of_two(root(row) / root(column) * R(1.4142)), inverse = 1 / factor;
        if (column * factor + row * inverse >= R(0.95) * (row + column))
            return false;
        for (int other = 0; other < n; other++)
            if (other != index) {
                h(index, other) = h(index, other) * inverse;
                h(other, index) = h(other, index) * factor;
            }
        return true;
    }

    // Balancing happens near the top of the range, where the smallest entries survive. False if not finite.
    DEVICE bool balance() {
        undo[0] = scale_to(1 / SMALLEST / 32768);
        if (undo[0] != undo[0])
            return false;
        isolate();
        for (bool changed = true; changed;) {
            changed = false;
            for (int index = 0; index < n; index++)
                changed |= balance_index(index);
        }
        undo[1] = scale_to(WORKING_SIZE / 2);
        return true;
    }

    // Turns the `count` values v(i) into a Householder vector, and returns tau. `head` gets what is left of
    // them.
    template <class Vector>
    static DEVICE R householder(Vector v, int count, T *head) {
        R rest = 0, squares = 0;
        *head = v(0);
        for (int i = 1; i < count; i++)
            rest += size_of(v(i));
        if (rest == 0)
            return 0;
        R size = power_of_two(rest + size_of(v(0))), unit = 1 / size;
        for (int i = 0; i < count; i++) {
            v(i) = v(i) * unit;
            squares += i ? squared(v(i)) : 0;
        }
        R norm = root(squares + squared(v(0))), head_scale = power_of_two(size_of(v(0)));
        T normal = v(0) * (1 / head_scale);
        R modulus = root(squared(normal));
        T phase;
        if constexpr (IS_REAL)
            phase = normal < 0 ? -1 : 1;
        else
            phase = modulus == 0 ? T{1, 0} : normal * (1 / modulus);
        modulus *= head_scale;
        v(0) = phase * (modulus + norm);
        *head = phase * (-norm * size);
        return 2 /
               (squares + squared(v(0))); // From v as it was rounded, so that the reflector stays unitary.
    }

    // Applies I - tau v v* to the `count` rows and columns from `first`, within the given ranges of the
    // others.
    template <class Vector>
    DEVICE void reflect(Vector v, R tau, int first, int count, int last_column, int first_row,
                        int last_row) const {
        for (int column = first; tau != 0 && column <= last_column; column++) {
            T sum = {};
            for (int i = 0; i < count; i++)
                sum = sum + conjugate(v(i)) * h(first + i, column);
            for (int i = 0; i < count; i++)
                h(first + i, column) = h(first + i, column) - v(i) * (sum * tau);
        }
        for (int row = first_row; tau != 0 && row <= last_row; row++) {
            T sum = {};
            for (int i = 0; i < count; i++)
                sum = sum + h(row, first + i) * v(i);
            for (int i = 0; i < count; i++)
                h(row, first + i) = h(row, first + i) - conjugate(v(i)) * (sum * tau);
        }
    }

    // The vector lives in the column that it clears.
    DEVICE void reduce() const {
        for (int k = 0; k + 2 < n; k++) {
            auto v = [&](int i) -> T & { return h(k + 1 + i, k); };
            T head;
            reflect(v, householder(v, n - k - 1, &head), k + 1, n - k - 1, n - 1, 0, n - 1);
            for (int i = 0; i < n - k - 1; i++)
                v(i) = i ? T{} : head;
        }
    }

    // The eigenvalues of the 2 by 2 that ends at `last`. `near` is the one closer to its last entry. With
    // g = (a - d) / 2 they are d - bc / z and a + bc / z, where z = g + sqrt(g^2 + bc) and nothing cancels.
    DEVICE void roots(int last, complex<R> *near, complex<R> *far) const {
        T a = h(last - 1, last - 1), b = h(last - 1, last), c = h(last, last - 1), d = h(last, last);
        R unit = 1 / power_of_two(size_of(a - d) + root(size_of(b)) * root(size_of(c)));
        complex<R> gap = as_complex((a - d) * (unit / 2));
        complex<R> coupling = size_of(b) == 0 ? complex<R>{} : as_complex((b * unit) * c);
        complex<R> square = gap * gap + coupling * unit;
        R scale = power_of_two(size_of(square)), re = square.re / scale, im = square.im / scale;
        R big = IS_REAL ? root(size_of(square.re))
                        : root((root(re * re + im * im) * scale + size_of(square.re)) / 2);
        R small = big == 0 ? 0 : square.im / (2 * big);
        complex<R> width = square.re < 0 ? complex<R>{small, big} : complex<R>{big, small};
        if (gap.re * width.re + gap.im * width.im < 0)
            width = width * R(-1);
        if (IS_REAL && square.re < 0) {
            *far = {as_complex(a + d).re / 2, size_of(width.im) / unit};
            *near = conjugate(*far);
            return;
        }
        complex<R> z = gap + width, nudge = {};
        R z_squared = z.re * z.re + z.im * z.im;
        if (z_squared > SMALLEST)
            nudge = coupling * (conjugate(z) * (1 / z_squared));
        *near = as_complex(d) - nudge;
        *far = as_complex(a) + nudge;
    }

    // Rotations lose less than reflectors do in complex arithmetic.
    DEVICE void complex_sweep(int low, int high, T shift) const {
        for (int k = low; k < high; k++) {
            T c = k > low ? h(k, k - 1) : h(low, low) - shift, s = h(k + 1, k > low ? k - 1 : low);
            if (size_of(s) == 0)
                continue;
            R size = power_of_two(size_of(c) + size_of(s)),
              norm = root(squared(c * (1 / size)) + squared(s * (1 / size)));
            c = c * (1 / size) * (1 / norm);
            s = s * (1 / size) * (1 / norm);
            if (k > low) {
                h(k, k - 1) = {norm * size, 0};
                h(k + 1, k - 1) = {};
            }
            for (int column = k; column <= high; column++) {
                T x = h(k, column), y = h(k + 1, column);
                h(k, column) = conjugate(c) * x + conjugate(s) * y;
                h(k + 1, column) = c * y - s * x;
            }
            for (int row = low; row <= lesser(k + 2, high); row++) {
                T x = h(row, k), y = h(row, k + 1);
                h(row, k) = c * x + s * y;
                h(row, k + 1) = conjugate(c) * y - conjugate(s) * x;
            }
        }
    }

    DEVICE void real_sweep(int low, int high, complex<R> shift) const {
        R bulge[3];
        R x = h(low, low) - shift.re,
          unit = 1 / power_of_two(size_of(x) + size_of(shift.im) + size_of(h(low + 1, low)));
        R below = h(low + 1, low) * unit;
        bulge[0] = below * h(low, low + 1) + x * (x * unit) + shift.im * (shift.im * unit);
        bulge[1] = below * (x + (h(low + 1, low + 1) - shift.re));
        bulge[2] = below * h(low + 2, low + 1);

        auto v = [&](int i) -> T & { return bulge[i]; };
        for (int k = low; k < high; k++) {
            int count = k + 2 <= high ? 3 : 2;
            for (int i = 0; k > low && i < 3; i++)
                bulge[i] = i < count ? h(k + i, k - 1) : T{};
            T head;
            R tau = householder(v, 3, &head);
            for (int i = 0; k > low && i < count; i++)
                h(k + i, k - 1) = i ? T{} : head;
            // Constant counts keep the bulge in registers.
            if (count == 3)
                reflect(v, tau, k, 3, high, low, static_cast<int>(lesser(k + 3, high)));
            else
                reflect(v, tau, k, 2, high, low, high);
        }
    }

    // Dropping c from the 2 by 2 that ends at k moves its eigenvalues by about bc / (a - d). Following Ahues
    // and Tisseur, that must be lost in the rounding of each, or a small one beside a large one would be
    // wrong.
    DEVICE bool is_negligible(int k, R floor) const {
        R a = size_of(h(k - 1, k - 1)), b = size_of(h(k - 1, k)), c = size_of(h(k, k - 1)),
          d = size_of(h(k, k));
        if (c <= floor)
            return true;
        if (c > EPSILON * (a + d))
            return false;
        R least = a < d ? a : d;
        R gap = size_of(h(k - 1, k - 1) - h(k, k)) + EPSILON * least;
        R unit = 1 / power_of_two(gap + b);
        return c * (b * unit) <= EPSILON * least * (gap * unit);
    }

    // The largest entry on the three middle diagonals of the block that ends at `high`.
    DEVICE R block_size(int high) const {
        R largest = 0;
        for (int k = high; k > 0 && size_of(h(k, k - 1)) != 0; k--)
            for (int corner = 0; corner < 4; corner++) {
                R size = size_of(h(k - corner / 2, k - corner % 2));
                largest = size > largest ? size : largest;
            }
        return largest;
    }

    // Calls `emit(index, value)` for each eigenvalue. False if the iteration does not converge.
    template <class Emit>
    DEVICE bool iterate(Emit emit) const {
        auto unscaled = [&](int index, complex<R> value) {
            return value * (index < coupled ? undo[1] : R(1)) * undo[0] + complex<R>{};
        };
        for (int high = n - 1, sweeps = 0; high >= 0;) {
            R floor = SMALLEST / EPSILON;
            if (sweeps >= STALLED)
                floor += EPSILON * block_size(high); // Settle for accuracy relative to the block.
            int low = high;
            while (low > 0 && !is_negligible(low, floor))
                low--;
            if (low > 0)
                h(low, low - 1) = T{};
            complex<R> near = as_complex(h(high, high)), far = near;
            if (low < high)
                roots(high, &near, &far);
            if (high - low < 2) {
                emit(high, unscaled(high, near));
                if (low < high)
                    emit(low, unscaled(low, far));
                high = low - 1;
                sweeps = 0;
                continue;
            }
            if (++sweeps > 30 * (n < 10 ? 10 : n))
                return false;
            if (sweeps % EXCEPTIONAL_PERIOD == 0) {
                R jolt = size_of(h(high, high - 1)) + (high > 1 ? size_of(h(high - 1, high - 2)) : 0);
                near = as_complex(h(high, high)) + complex<R>{R(0.75), R(0.66)} * jolt;
            }
            if constexpr (IS_REAL)
                real_sweep(low, high, near);
            else
                complex_sweep(low, high, near);
        }
        return true;
    }
};
