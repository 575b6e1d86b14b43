/* Before the reduction: find non-finite matrices, split off the eigenvalues that need no arithmetic, and
 * scale by powers of two, so that nothing overflows and no row is needlessly large. */
#ifndef CPU_SIMD_EIGVALS_BALANCE_H
#define CPU_SIMD_EIGVALS_BALANCE_H

#include "real.h"

typedef struct survey {
    real largest;
    mask finite, has_zero;
} survey;

ALWAYS_INLINE survey survey_of(matrix h) {
    real largest = ZERO;
    real smallest = REAL(1);
    real poison = ZERO;
    for (int64_t row = 0; row < h.n; row++)
        for (int64_t i = 0; i < h.n * h.parts; i++) {
            real size = magnitude(at(h, row, 0)[i]);
            largest = larger(largest, size);
            smallest = smaller(smallest, size);
            poison = from_bits(bits_of(poison) | bits_of(size * ZERO));
        }
    return (survey){.largest = largest, .finite = WHERE(poison == ZERO), .has_zero = WHERE(smallest == ZERO)};
}

/* Multiplies the lanes of `keep`, and zeroes the others. */
ALWAYS_INLINE void scale_all(matrix h, mask keep, real factor) {
    for (int64_t row = 0; row < h.n; row++)
        for (int64_t i = 0; i < h.n * h.parts; i++)
            at(h, row, 0)[i] = only(keep, at(h, row, 0)[i] * factor);
}

/* Brings the largest entry of each lane's first `rows` rows near WORKING_SIZE, and returns what undoes that.
 */
ALWAYS_INLINE real scale_to_working_size(matrix h, mask rows) {
    real largest = ZERO;
    for (int64_t row = 0; row < h.n; row++) {
        real in_row = ZERO;
        for (int64_t i = 0; i < h.n * h.parts; i++)
            in_row = larger(in_row, magnitude(at(h, row, 0)[i]));
        largest = larger(largest, only(WHERE(EACH(row) < rows), in_row));
    }
    real scale = power_of_two(largest * (1 / WORKING_SIZE));
    for (int64_t row = 0; row < h.n; row++) {
        real factor = PICK(WHERE(EACH(row) < rows), reciprocal_of_power(scale), REAL(1));
        for (int64_t i = 0; i < h.n * h.parts; i++)
            at(h, row, 0)[i] *= factor;
    }
    return scale;
}

ALWAYS_INLINE bool is_zero(matrix h, int64_t row, int64_t column, int lane) {
    return LANE(at(h, row, column)[0], lane) == 0 && LANE(at(h, row, column)[h.parts - 1], lane) == 0;
}

ALWAYS_INLINE bool is_isolated(matrix h, int64_t index, int64_t end, int lane) {
    bool empty_row = true, empty_column = true;
    for (int64_t other = 0; other < end && (empty_row || empty_column); other++) {
        empty_row &= other == index || is_zero(h, index, other, lane);
        empty_column &= other == index || is_zero(h, other, index, lane);
    }
    return empty_row || empty_column;
}

/* Moves the diagonal entry of `index` to `last`, with zeros beside it. The other indices keep their order, so
 * that blocks of different sizes stay apart. */
ALWAYS_INLINE void retire(matrix h, int64_t index, int64_t last, int lane) {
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

/* An index whose row or column is otherwise zero has its diagonal entry as an exact eigenvalue. Those go to
 * the end. Returns how many indices are left. */
ALWAYS_INLINE int64_t isolate_lane(matrix h, int lane) {
    int64_t end = h.n;
    bool found = true;
    while (found) {
        found = false;
        for (int64_t index = end - 1; index >= 0; index--)
            if (is_isolated(h, index, end, lane)) {
                end--;
                retire(h, index, end, lane);
                found = true;
            }
    }
    return end;
}

/* The lanes that have such an index. */
ALWAYS_INLINE mask reducible(matrix h) {
    mask found = {0};
    for (int64_t index = 0; index < h.n; index++) {
        real row = ZERO, column = ZERO;
        for (int64_t other = 0; other < h.n; other++)
            if (other != index) {
                row = larger(row, size_at(h, index, other));
                column = larger(column, size_at(h, other, index));
            }
        found |= WHERE(smaller(row, column) == ZERO);
    }
    return found;
}

/* Balancing happens near the top of the range, where the smallest entries survive. The margin is for sums. */
#define TOP ((scalar)(1 / SMALLEST * (LANES == 1 ? 0x1p-44 : 0x1p-14)))

/* A measure of the row and of the column through one index. The diagonal counts in both, which keeps a nearly
 * triangular matrix from being scaled without end. */
typedef struct row_and_column {
    real row, column;
} row_and_column;

ALWAYS_INLINE row_and_column sums_of_squares(matrix h, int64_t index, row_and_column unit) {
    row_and_column sums = {.row = ZERO, .column = ZERO};
    for (int64_t other = 0; other < h.n; other++) {
        sums.row = plus_square(sums.row, scaled(entry(h, index, other), unit.row), h.parts);
        sums.column = plus_square(sums.column, scaled(entry(h, other, index), unit.column), h.parts);
    }
    return sums;
}

/* The 2-norms of lines so far below the largest entry that they need scales of their own. */
ALWAYS_INLINE row_and_column faint_norms(matrix h, int64_t index) {
    row_and_column largest = {.row = ZERO, .column = ZERO};
    for (int64_t other = 0; other < h.n; other++) {
        largest.row = larger(largest.row, size_at(h, index, other));
        largest.column = larger(largest.column, size_at(h, other, index));
    }
    row_and_column scale = {.row = power_of_two(largest.row), .column = power_of_two(largest.column)};
    row_and_column unit = {.row = reciprocal_of_power(scale.row),
                           .column = reciprocal_of_power(scale.column)};
    row_and_column squares = sums_of_squares(h, index, unit);
    return (row_and_column){.row = root(squares.row) * scale.row,
                            .column = root(squares.column) * scale.column};
}

/* Evens out the 2-norms of one row and its column, and returns the lanes that changed. Evening out 1-norms
 * would ruin the conditioning of a Hessenberg matrix. */
ALWAYS_INLINE mask balance_index(matrix h, int64_t index, mask nonzero) {
    const real unit = REAL(WORKING_SIZE / TOP);
    row_and_column squares = sums_of_squares(h, index, (row_and_column){.row = unit, .column = unit});
    mask faint = nonzero & WHERE(smaller(squares.row, squares.column) < REAL(SMALLEST / EPSILON));
    mask change = WHERE(squares.row > squares.column * 4) | WHERE(squares.column > squares.row * 4) | faint;
    if (!any(change))
        return change;
    real row = root(squares.row);
    real column = root(squares.column);
    if (__builtin_expect(any(faint), 0)) {
        row_and_column norms = faint_norms(h, index);
        row = PICK(faint, norms.row, row);
        column = PICK(faint, norms.column, column);
    }
    /* Half the difference of the bits is nearly half that of the logarithms. */
    mask exponent = ((bits_of(row) - bits_of(column)) >> (FRACTION_BITS - 1)) + 2;
    real factor = power_of_two(from_bits(bits_of(REAL(1)) + (exponent >> 2) * ((whole)1 << FRACTION_BITS)));
    real inverse = reciprocal_of_power(factor);
    change &= WHERE(column * factor + row * inverse < (row + column) * (scalar)0.95) &
              WHERE(smaller(row, column) > REAL(SMALLEST));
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

/* An eigenvalue of the balanced matrix, times `second` and then `first`, is one of the original. The isolated
 * ones, from index `coupled` on, are not scaled by `second`, so that they set no limit on the others. */
typedef struct unscaling {
    real first, second;
    mask finite, coupled;
} unscaling;

/* Leaves the largest entry near WORKING_SIZE. A lane that is not finite becomes all zeros. */
ALWAYS_INLINE unscaling balance(matrix h) {
    survey found = survey_of(h);
    unscaling scales = {.first = power_of_two(only(found.finite, found.largest) * (1 / TOP)),
                        .finite = found.finite,
                        .coupled = EACH(h.n)};
    scale_all(h, found.finite, reciprocal_of_power(scales.first));
    mask nonzero = WHERE(found.largest != ZERO);
    if (any(found.has_zero)) {
        mask lanes = reducible(h) & nonzero;
        for (int lane = 0; lane < LANES; lane++)
            if (LANE(lanes, lane))
                LANE(scales.coupled, lane) = (whole)isolate_lane(h, lane);
    }
    mask changed = EACH(-1);
    while (any(changed)) {
        changed = EACH(0);
        for (int64_t index = 0; index < h.n; index++)
            changed |= balance_index(h, index, nonzero);
    }
    scales.second = scale_to_working_size(h, scales.coupled);
    return scales;
}

#endif
