/* Balancing, as in LAPACK's xGEBAL. It finds matrices that are not finite, permutes isolated eigenvalues to
 * the end, and scales rows and columns by powers of two, so that nothing overflows and each row's norm is
 * near its column's. */
#ifndef CPU_SIMD_EIGVALS_BALANCE_H
#define CPU_SIMD_EIGVALS_BALANCE_H

#include "real.h"

typedef struct entry_summary {
    real largest;
    mask finite, has_zero;
} entry_summary;

ALWAYS_INLINE entry_summary summarise_entries(matrix h) {
    real largest = ZERO;
    real smallest = REAL(1);
    real nan_if_not_finite = ZERO;
    for (int64_t row = 0; row < h.n; row++)
        for (int64_t i = 0; i < h.n * h.parts; i++) {
            real size = vabs(at(h, row, 0)[i]);
            largest = vmax(largest, size);
            smallest = vmin(smallest, size);
            nan_if_not_finite = from_bits(bits_of(nan_if_not_finite) | bits_of(size * ZERO));
        }

    return (entry_summary){
        .largest = largest, .finite = WHERE(nan_if_not_finite == ZERO), .has_zero = WHERE(smallest == ZERO)};
}

/* Multiplies the lanes in `keep` by `factor`, and zeroes the other lanes. */
ALWAYS_INLINE void scale_all(matrix h, mask keep, real factor) {
    for (int64_t row = 0; row < h.n; row++)
        for (int64_t i = 0; i < h.n * h.parts; i++)
            at(h, row, 0)[i] = only_where(keep, at(h, row, 0)[i] * factor);
}

/* Scales each lane's first `rows` rows, so that their largest entry is near WORKING_SIZE. Returns the factor
 * that undoes the scaling. */
ALWAYS_INLINE real scale_to_working_size(matrix h, mask rows) {
    real largest = ZERO;
    for (int64_t row = 0; row < h.n; row++) {
        real in_row = ZERO;
        for (int64_t i = 0; i < h.n * h.parts; i++)
            in_row = vmax(in_row, vabs(at(h, row, 0)[i]));
        largest = vmax(largest, only_where(WHERE(INTEGER(row) < rows), in_row));
    }

    real scale = power_of_two(largest * (1 / WORKING_SIZE));
    for (int64_t row = 0; row < h.n; row++) {
        real factor = PICK(WHERE(INTEGER(row) < rows), reciprocal_of_power(scale), REAL(1));
        for (int64_t i = 0; i < h.n * h.parts; i++)
            at(h, row, 0)[i] *= factor;
    }
    return scale;
}

ALWAYS_INLINE bool is_zero(matrix h, int64_t row, int64_t column, int lane) {
    return LANE(at(h, row, column)[0], lane) == 0 && LANE(at(h, row, column)[h.parts - 1], lane) == 0;
}

/* Whether the row or the column of `index` is zero off the diagonal, within the first `end` indices. */
ALWAYS_INLINE bool is_isolated(matrix h, int64_t index, int64_t end, int lane) {
    bool empty_row = true, empty_column = true;
    for (int64_t other = 0; other < end && (empty_row || empty_column); other++) {
        empty_row &= other == index || is_zero(h, index, other, lane);
        empty_column &= other == index || is_zero(h, other, index, lane);
    }
    return empty_row || empty_column;
}

/* Deletes the row and the column of `index`, and puts its diagonal entry at `last`, with zeros beside it. The
 * other indices keep their order, so that blocks of different magnitudes stay apart. */
ALWAYS_INLINE void move_to_end(matrix h, int64_t index, int64_t last, int lane) {
    for (int64_t part = 0; part < h.parts; part++) {
#define CELL(row, column) LANE(at(h, row, column)[part], lane)
        scalar eigenvalue = CELL(index, index);

        for (int64_t row = index; row < last; row++)
            for (int64_t column = 0; column <= last; column++)
                CELL(row, column) = CELL(row + 1, column);
        for (int64_t row = 0; row < last; row++)
            for (int64_t column = index; column < last; column++)
                CELL(row, column) = CELL(row, column + 1);

        for (int64_t other = 0; other < last; other++)
            CELL(last, other) = CELL(other, last) = 0;
        CELL(last, last) = eigenvalue;
#undef CELL
    }
}

/* The diagonal entry of an isolated index is an exact eigenvalue. Moves all of a lane's isolated indices to
 * the end, and returns how many indices are left. */
ALWAYS_INLINE int64_t isolate_lane(matrix h, int lane) {
    int64_t end = h.n;
    bool found = true;
    while (found) {
        found = false;
        for (int64_t index = end - 1; index >= 0; index--)
            if (is_isolated(h, index, end, lane)) {
                end--;
                move_to_end(h, index, end, lane);
                found = true;
            }
    }
    return end;
}

/* The lanes that have an isolated index. */
ALWAYS_INLINE mask reducible(matrix h) {
    mask found = {0};
    for (int64_t index = 0; index < h.n; index++) {
        real row = ZERO, column = ZERO;
        for (int64_t other = 0; other < h.n; other++)
            if (other != index) {
                row = vmax(row, abs1_at(h, index, other));
                column = vmax(column, abs1_at(h, other, index));
            }
        found |= WHERE(vmin(row, column) == ZERO);
    }
    return found;
}

/* During balancing, the largest entry is near this size: high in the range, so that the smallest entries do
 * not underflow, with a margin for sums. */
#define BALANCING_SIZE ((scalar)(1 / SAFE_MIN * (LANES == 1 ? 0x1p-44 : 0x1p-14)))

/* A norm or a scale for the row and for the column of an index. The norms include the diagonal entry, which
 * keeps a nearly triangular matrix from being scaled without end. */
typedef struct row_and_column {
    real row, column;
} row_and_column;

ALWAYS_INLINE row_and_column sums_of_squares(matrix h, int64_t index, row_and_column inv_scale) {
    row_and_column squares = {.row = ZERO, .column = ZERO};
    for (int64_t other = 0; other < h.n; other++) {
        squares.row = add_abs_squared(squares.row, cscale(entry(h, index, other), inv_scale.row), h.parts);
        squares.column =
            add_abs_squared(squares.column, cscale(entry(h, other, index), inv_scale.column), h.parts);
    }
    return squares;
}

/* The 2-norms of a row and a column that are so far below the matrix's largest entry that each needs a
 * separate scale. */
ALWAYS_INLINE row_and_column norms_with_scaling(matrix h, int64_t index) {
    row_and_column largest = {.row = ZERO, .column = ZERO};
    for (int64_t other = 0; other < h.n; other++) {
        largest.row = vmax(largest.row, abs1_at(h, index, other));
        largest.column = vmax(largest.column, abs1_at(h, other, index));
    }

    row_and_column scale = {.row = power_of_two(largest.row), .column = power_of_two(largest.column)};
    row_and_column inv_scale = {.row = reciprocal_of_power(scale.row),
                                .column = reciprocal_of_power(scale.column)};
    row_and_column squares = sums_of_squares(h, index, inv_scale);
    return (row_and_column){.row = vsqrt(squares.row) * scale.row,
                            .column = vsqrt(squares.column) * scale.column};
}

/* Divides a row and multiplies its column by a power of two near sqrt(row norm / column norm). Returns the
 * lanes that changed. The norms are 2-norms, since equal 1-norms would ruin the conditioning of a Hessenberg
 * matrix. */
ALWAYS_INLINE mask balance_index(matrix h, int64_t index, mask nonzero) {
    const scalar min_improvement = (scalar)0.95; /* As in xGEBAL. */
    const real inv_scale = REAL(WORKING_SIZE / BALANCING_SIZE);

    /* A lane is done if its norms are within a factor of 2. Tiny norms need a second look. */
    row_and_column squares =
        sums_of_squares(h, index, (row_and_column){.row = inv_scale, .column = inv_scale});
    mask is_tiny = nonzero & WHERE(vmin(squares.row, squares.column) < REAL(SAFE_MIN / EPSILON));
    mask change = WHERE(squares.row > squares.column * 4) | WHERE(squares.column > squares.row * 4) | is_tiny;
    if (!any(change))
        return change;

    real row = vsqrt(squares.row);
    real column = vsqrt(squares.column);
    if (__builtin_expect(any(is_tiny), 0)) {
        row_and_column norms = norms_with_scaling(h, index);
        row = PICK(is_tiny, norms.row, row);
        column = PICK(is_tiny, norms.column, column);
    }

    /* A float's bits are nearly its logarithm, so the difference of the bits gives log2(row / column).
     * `exponent` is half of that with two fraction bits, plus a half for rounding. */
    mask exponent = ((bits_of(row) - bits_of(column)) >> (FRACTION_BITS - 1)) + 2;
    real factor = power_of_two(from_bits(bits_of(REAL(1)) + (exponent >> 2) * ((integer)1 << FRACTION_BITS)));
    real inverse = reciprocal_of_power(factor);

    change &= WHERE(column * factor + row * inverse < (row + column) * min_improvement) &
              WHERE(vmin(row, column) > REAL(SAFE_MIN));
    factor = PICK(change, factor, REAL(1));
    inverse = PICK(change, inverse, REAL(1));

    for (int64_t other = 0; other < h.n; other++) {
        if (other == index)
            continue;
        for (int64_t part = 0; part < h.parts; part++) {
            at(h, index, other)[part] *= inverse;
            at(h, other, index)[part] *= factor;
        }
    }
    return change;
}

/* An eigenvalue of the balanced matrix, times `second` and then `first`, is an eigenvalue of the original.
 * The isolated eigenvalues, from index `coupled` on, are not scaled by `second`, so that their size does not
 * limit the scale of the others. */
typedef struct unscaling {
    real first, second;
    mask finite, coupled;
} unscaling;

/* Leaves the largest entry near WORKING_SIZE. A lane that is not finite becomes all zeros. */
ALWAYS_INLINE unscaling balance(matrix h) {
    entry_summary found = summarise_entries(h);
    unscaling scales = {.first = power_of_two(only_where(found.finite, found.largest) * (1 / BALANCING_SIZE)),
                        .finite = found.finite,
                        .coupled = INTEGER(h.n)};
    scale_all(h, found.finite, reciprocal_of_power(scales.first));

    /* Permute. Only a matrix with a zero entry can have an isolated index. */
    mask nonzero = WHERE(found.largest != ZERO);
    if (any(found.has_zero)) {
        mask lanes = reducible(h) & nonzero;
        for (int lane = 0; lane < LANES; lane++)
            if (LANE(lanes, lane))
                LANE(scales.coupled, lane) = (integer)isolate_lane(h, lane);
    }

    /* Scale, until no index changes. */
    mask changed = INTEGER(-1);
    while (any(changed)) {
        changed = INTEGER(0);
        for (int64_t index = 0; index < h.n; index++)
            changed |= balance_index(h, index, nonzero);
    }

    scales.second = scale_to_working_size(h, scales.coupled);
    return scales;
}

#endif
