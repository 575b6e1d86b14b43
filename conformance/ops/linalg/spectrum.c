#include "spectrum.h"

#include <float.h>

#define AT(matrix, row, column) (matrix).entries[(row) * (matrix).n + (column)]

static inline long double squared(wide_complex z) {
    return creall(z) * creall(z) + cimagl(z) * cimagl(z);
}

wide_matrix wide_make(int64_t n) {
    return (wide_matrix){.n = n, .entries = allocate((size_t)(2 * n * n + 4 * n) * sizeof(wide_complex))};
}

wide_complex wide_element(const tn_tensor *tensor, int64_t index) {
    if (!tn_dtype_is_complex(tensor->dtype))
        return get_part(tensor, index);
    return __builtin_complex((long double)get_part(tensor, 2 * index),
                             (long double)get_part(tensor, 2 * index + 1));
}

void wide_load(wide_matrix target, const tn_tensor *x, int64_t matrix) {
    for (int64_t i = 0; i < target.n * target.n; i++)
        target.entries[i] = wide_element(x, matrix * target.n * target.n + i);
}

static long double norm_of(const wide_complex *vector, int64_t count) {
    long double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += squared(vector[i]);
    return sqrtl(sum);
}

long double frobenius_norm(wide_matrix a) {
    return norm_of(a.entries, a.n * a.n);
}

/* The squared norms of an index's row and column, among the indices that are not isolated. */
static void line_norms(wide_matrix a, const bool *isolated, int64_t index, bool diagonal, long double *row,
                       long double *column) {
    *row = *column = 0;
    for (int64_t other = 0; other < a.n; other++)
        if (!isolated[other] && (diagonal || other != index)) {
            *row += squared(AT(a, index, other));
            *column += squared(AT(a, other, index));
        }
}

/* Scales one row and column by a power of two, unless that gains less than 5%. Returns whether they changed.
 */
static bool balance_index(wide_matrix a, const bool *isolated, int64_t index) {
    long double row, column, factor = 1;
    line_norms(a, isolated, index, true, &row, &column);
    row = sqrtl(row);
    column = sqrtl(column);

    while (column * factor < row / factor / 2)
        factor *= 2;
    while (column * factor / 2 >= row / factor)
        factor /= 2;
    if (column * factor + row / factor >= 0.95L * (column + row))
        return false;

    for (int64_t other = 0; other < a.n; other++) {
        AT(a, index, other) /= factor;
        AT(a, other, index) *= factor;
    }
    return true;
}

/* An index whose row or column is empty, apart from the diagonal, holds an eigenvalue by itself. */
static bool isolate_index(wide_matrix a, bool *isolated, int64_t index) {
    long double row, column;
    line_norms(a, isolated, index, false, &row, &column);
    isolated[index] = row == 0 || column == 0;
    return isolated[index];
}

void balance(wide_matrix a) {
    bool *isolated = allocate((size_t)a.n);
    for (bool changed = true; changed;) {
        changed = false;
        for (int64_t index = 0; index < a.n; index++)
            changed |= !isolated[index] && isolate_index(a, isolated, index);
    }

    for (bool changed = true; changed;) {
        changed = false;
        for (int64_t index = 0; index < a.n; index++)
            changed |= !isolated[index] && balance_index(a, isolated, index);
    }

    release(isolated);
}

void reduce_to_hessenberg(wide_matrix a) {
    wide_complex *v = a.entries + a.n * a.n;
    for (int64_t k = 0; k + 2 < a.n; k++) {
        /* The reflection I - tau v v* zeroes column k below the subdiagonal. */
        for (int64_t i = k + 1; i < a.n; i++)
            v[i] = AT(a, i, k);
        long double norm = norm_of(v + k + 1, a.n - k - 1), head = cabsl(v[k + 1]);
        if (norm_of(v + k + 2, a.n - k - 2) == 0)
            continue;
        v[k + 1] += (head > 0 ? v[k + 1] / head : 1) * norm;
        long double tau = 1 / (norm * (norm + head));

        /* Apply it from the left, and then from the right. */
        for (int64_t column = k; column < a.n; column++) {
            wide_complex sum = 0;
            for (int64_t i = k + 1; i < a.n; i++)
                sum += conjl(v[i]) * AT(a, i, column);
            for (int64_t i = k + 1; i < a.n; i++)
                AT(a, i, column) -= v[i] * (tau * sum);
        }

        for (int64_t row = 0; row < a.n; row++) {
            wide_complex sum = 0;
            for (int64_t i = k + 1; i < a.n; i++)
                sum += AT(a, row, i) * v[i];
            for (int64_t i = k + 1; i < a.n; i++)
                AT(a, row, i) -= conjl(v[i]) * (tau * sum);
        }
    }
}

/* H - value I = Q R, by Givens rotations. R's diagonal is kept as reciprocals, with any zero replaced by a
 * tiny value. */
typedef struct factors {
    wide_matrix r;
    wide_complex *cosines, *sines;
} factors;

static factors factorise(wide_matrix h, wide_complex value) {
    int64_t n = h.n;
    factors factored = {
        .r = {n, h.entries + n * n}, .cosines = h.entries + 2 * n * n, .sines = h.entries + 2 * n * n + n};
    long double tiny = fmaxl((frobenius_norm(h) + cabsl(value)) * LDBL_EPSILON * LDBL_EPSILON, 1e-1000L);

    for (int64_t column = 0; column < n; column++)
        AT(factored.r, 0, column) = AT(h, 0, column) - (column ? 0 : value);

    for (int64_t k = 0; k < n; k++) {
        wide_complex f = AT(factored.r, k, k), g = k + 1 < n ? AT(h, k + 1, k) : 0;
        long double length = sqrtl(squared(f) + squared(g));
        wide_complex c = length > 0 ? f / length : 1;
        wide_complex s = length > 0 ? g / length : 0;
        factored.cosines[k] = c;
        factored.sines[k] = s;
        AT(factored.r, k, k) = 1 / fmaxl(length, tiny);

        for (int64_t column = k + 1; column < n; column++) {
            wide_complex upper = AT(factored.r, k, column),
                         lower = AT(h, k + 1, column) - (column == k + 1 ? value : 0);
            AT(factored.r, k, column) = conjl(c) * upper + conjl(s) * lower;
            AT(factored.r, k + 1, column) = c * lower - s * upper;
        }
    }
    return factored;
}

/* Solves R x = b, or R* x = b, in place, and scales x to norm 1. Returns |b| / |x| for a b of norm 1. */
static long double solve(wide_matrix r, wide_complex *x, bool adjoint) {
    long double shrunk = 1;
    for (int64_t step = 0; step < r.n; step++) {
        int64_t i = adjoint ? step : r.n - 1 - step;
        wide_complex sum = x[i];
        if (adjoint) {
            for (int64_t k = 0; k < i; k++)
                sum -= conjl(AT(r, k, i)) * x[k];
        } else {
            for (int64_t k = i + 1; k < r.n; k++)
                sum -= AT(r, i, k) * x[k];
        }

        x[i] = sum * creall(AT(r, i, i));
        if (squared(x[i]) < 1e2000L)
            continue;
        /* A chain of tiny pivots would overflow even a long double, so x is scaled down. */
        for (int64_t k = 0; k < r.n; k++)
            x[k] *= 1e-1000L;
        shrunk *= 1e-1000L;
    }

    long double norm = norm_of(x, r.n);
    for (int64_t i = 0; i < r.n; i++)
        x[i] /= norm;
    return shrunk / norm;
}

nearness nearness_of(wide_matrix h, wide_complex value, long double enough) {
    int64_t n = h.n;
    factors factored = factorise(h, value);
    wide_complex *right = factored.sines + n, *left = right + n;

    /* An arbitrary start, which is unlikely to be orthogonal to the singular vector. */
    for (int64_t i = 0; i < n; i++)
        right[i] = 1 + (long double)(i * 37 % 11) / 7 * I;

    nearness found = {.smallest_singular_value = INFINITY};
    int max_rounds = enough > 0 ? 20 : 2;
    for (int round = 0; round < max_rounds && found.smallest_singular_value > enough; round++) {
        solve(factored.r, right, true);
        memcpy(left, right, (size_t)n * sizeof *left);
        found.smallest_singular_value = solve(factored.r, right, false);
    }

    /* The condition number is 1 / |left* right|, where H's left vector is Q times R's left vector. */
    wide_complex overlap = 0;
    for (int64_t k = n - 1; k >= 0; k--) {
        wide_complex upper = left[k], lower = k + 1 < n ? left[k + 1] : 0;
        left[k] = factored.cosines[k] * upper - conjl(factored.sines[k]) * lower;
        if (k + 1 < n)
            overlap += conjl(factored.sines[k] * upper + conjl(factored.cosines[k]) * lower) * right[k + 1];
    }
    found.condition = 1 / cabsl(overlap + conjl(left[0]) * right[0]);
    return found;
}
