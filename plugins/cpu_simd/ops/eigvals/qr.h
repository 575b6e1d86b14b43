/* The shifted QR iteration on a Hessenberg matrix, down to blocks of order 1 and 2: deflation and shifts.
 * Real matrices take Francis double shifts, and complex ones Wilkinson shifts. */
#ifndef CPU_SIMD_EIGVALS_QR_H
#define CPU_SIMD_EIGVALS_QR_H

#include "roots.h"
#include "sweep.h"

/* Counted in sweeps since a lane's block last lost a row. */
enum { EXCEPTIONAL_PERIOD = 10, STALLED = 3 * EXCEPTIONAL_PERIOD };

ALWAYS_INLINE mask below_first_row(const sweep_state *sweep, int64_t k) {
    return WHERE(EACH(k) > sweep->low) & WHERE(EACH(k) <= sweep->high);
}

/* The largest entry on the three middle diagonals of each lane's block. */
ALWAYS_INLINE real block_size(matrix h, const sweep_state *sweep) {
    real largest = ZERO;
    for (int64_t k = sweep->first + 1; k <= sweep->last; k++) {
        real diagonal = larger(size_at(h, k - 1, k - 1), size_at(h, k, k));
        real beside = larger(size_at(h, k - 1, k), size_at(h, k, k - 1));
        largest = larger(largest, only(below_first_row(sweep, k), larger(diagonal, beside)));
    }
    return largest;
}

/* Dropping c from the 2 by 2 that ends at k moves its eigenvalues by about b c / (a - d). Following Ahues and
 * Tisseur, that must be lost in the rounding of each, or a small one beside a large one would be wrong. */
ALWAYS_INLINE mask barely_coupled(matrix h, int64_t k) {
    real least = smaller(size_at(h, k - 1, k - 1), size_at(h, k, k));
    real gap = larger(size_of(minus(entry(h, k - 1, k - 1), entry(h, k, k))), least * EPSILON);
    real above = size_at(h, k - 1, k);
    real below = size_at(h, k, k - 1);
    real unit = reciprocal_of_power(power_of_two(larger(gap, above)));
    return WHERE(below * (above * unit) <= least * EPSILON * (gap * unit));
}

/* Sets to zero the subdiagonal entries that no longer matter. A lane that has stalled settles for accuracy
 * relative to its block. */
ALWAYS_INLINE void deflate(matrix h, const sweep_state *sweep, mask stalled, mask abandoned) {
    real floor = REAL(SMALLEST / EPSILON);
    if (__builtin_expect(any(stalled), 0)) {
        floor = larger(floor, only(stalled, block_size(h, sweep) * EPSILON));
        floor = PICK(abandoned, REAL(INFINITY), floor);
    }
    for (int64_t k = sweep->first + 1; k <= sweep->last; k++) {
        real below = size_at(h, k, k - 1);
        real limit = larger((size_at(h, k - 1, k - 1) + size_at(h, k, k)) * EPSILON, floor);
        mask small = WHERE(below <= limit) & below_first_row(sweep, k);
        if (!any(small))
            continue;
        mask negligible = small & (WHERE(below <= floor) | barely_coupled(h, k));
        for (int64_t part = 0; part < h.parts; part++)
            at(h, k, k - 1)[part] = only(~negligible, at(h, k, k - 1)[part]);
    }
}

/* The block's last 2 by 2, and the size of the subdiagonal entry above it. */
typedef struct corner {
    pair a, b, c, d;
    real above;
} corner;

/* Returns false when every lane is finished. */
ALWAYS_INLINE bool find_blocks(matrix h, sweep_state *sweep, corner *tail) {
    mask found = EACH(0), open = EACH(0);
    int64_t k = sweep->last;
    sweep->low = sweep->high = EACH(0);
    sweep->first = sweep->last = 0;
    *tail = (corner){0};
    for (; k > 0 && any(~found | open); k--) {
        mask linked = WHERE(size_at(h, k, k - 1) != ZERO);
        real above = k > 1 ? size_at(h, k - 1, k - 2) : ZERO;
        mask ends = ~found & linked & WHERE(above != ZERO);
        if (any(ends)) {
            sweep->last = max(sweep->last, k);
            sweep->high |= ends & EACH(k);
            *tail = (corner){.a = choose(ends, entry(h, k - 1, k - 1), tail->a),
                             .b = choose(ends, entry(h, k - 1, k), tail->b),
                             .c = choose(ends, entry(h, k, k - 1), tail->c),
                             .d = choose(ends, entry(h, k, k), tail->d),
                             .above = PICK(ends, above, tail->above)};
            found |= ends;
        }
        open = (open | ends) & linked;
        sweep->low = PICK(open, EACH(k - 1), sweep->low);
        if (any(open))
            sweep->first = k - 1;
    }
    return sweep->last > 0;
}

/* Two real shifts are replaced by the nearer one twice, which converges where the pair would cycle. */
ALWAYS_INLINE void start_real(matrix h, sweep_state *sweep, corner tail, mask exceptional) {
    root_pair roots = real_roots(tail.a.re, tail.b.re, tail.c.re, tail.d.re);
    real jolt = magnitude(tail.c.re) + tail.above;
    real re = PICK(exceptional, madd(jolt, REAL(0.75), tail.d.re), roots.near.re);
    real im = PICK(exceptional, jolt * (scalar)0.66, roots.far.im);
    real p = ZERO, q = ZERO, r = ZERO;
    mask waiting = WHERE(sweep->high > EACH(0));
    for (int64_t k = sweep->first; any(waiting); k++) {
        mask here = waiting & WHERE(sweep->low == EACH(k));
        real x = *at(h, k, k) - re;
        real below = *at(h, k + 1, k);
        real unit = reciprocal_of_power(power_of_two(magnitude(x) + im + magnitude(below)));
        below *= unit;
        p = PICK(here, madd(below, *at(h, k, k + 1), madd(x, x * unit, im * (im * unit))), p);
        q = PICK(here, below * (x + (*at(h, k + 1, k + 1) - re)), q);
        r = PICK(here, below * *at(h, k + 2, k + 1), r);
        waiting &= ~here;
    }
    sweep->start[0].re = p;
    sweep->start[1].re = q;
    sweep->start[2].re = r;
}

ALWAYS_INLINE void start_complex(matrix h, sweep_state *sweep, corner tail, mask exceptional) {
    real jolt = size_of(tail.c) + tail.above;
    pair jolted = minus(tail.d, (pair){jolt * (scalar)-0.75, jolt * (scalar)-0.25});
    pair shift = choose(exceptional, jolted, complex_roots(tail.a, tail.b, tail.c, tail.d).near);
    sweep->start[0] = sweep->start[1] = (pair){ZERO, ZERO};
    mask waiting = WHERE(sweep->high > EACH(0));
    for (int64_t k = sweep->first; any(waiting); k++) {
        mask here = waiting & WHERE(sweep->low == EACH(k));
        sweep->start[0] = choose(here, minus(entry(h, k, k), shift), sweep->start[0]);
        sweep->start[1] = choose(here, entry(h, k + 1, k), sweep->start[1]);
        waiting &= ~here;
    }
}

/* Iterates until only the final blocks are left, and returns the lanes that did not converge. */
ALWAYS_INLINE mask iterate(matrix h, void (*run_sweep)(matrix h, const sweep_state *sweep)) {
    const int64_t max_sweeps = 30 * max(h.n, 10);
    sweep_state sweep = {.low = EACH(0), .high = EACH(h.n), .first = 0, .last = h.n - 1};
    mask sweeps = EACH(0), until_exceptional = EACH(0), failed = EACH(0);
    corner tail;
    for (;;) {
        mask abandoned = WHERE(sweeps > EACH(max_sweeps));
        mask previous_high = sweep.high;
        failed |= abandoned;
        deflate(h, &sweep, WHERE(sweeps >= EACH(STALLED)), abandoned);
        bool unfinished = find_blocks(h, &sweep, &tail);
        if (!unfinished)
            return failed;
        mask same = WHERE(sweep.high == previous_high) & WHERE(previous_high > EACH(0));
        sweeps = (sweeps & same) + 1;
        mask counting = same & WHERE(until_exceptional > EACH(0));
        until_exceptional = PICK(counting, until_exceptional, EACH(EXCEPTIONAL_PERIOD)) - 1;
        mask exceptional = WHERE(until_exceptional == EACH(0));
        if (h.parts == 2)
            start_complex(h, &sweep, tail, exceptional);
        else
            start_real(h, &sweep, tail, exceptional);
        run_sweep(h, &sweep);
    }
}

/* Reads the eigenvalues off the final blocks. */
ALWAYS_INLINE void read_eigenvalues(matrix h, pair *values) {
    for (int64_t k = 0; k < h.n; k++)
        values[k] = entry(h, k, k);
    for (int64_t k = 1; k < h.n; k++) {
        mask block = WHERE(size_at(h, k, k - 1) != ZERO);
        if (!any(block))
            continue;
        pair a = entry(h, k - 1, k - 1);
        pair b = entry(h, k - 1, k);
        pair c = entry(h, k, k - 1);
        pair d = entry(h, k, k);
        root_pair roots = h.parts == 2 ? complex_roots(a, b, c, d) : real_roots(a.re, b.re, c.re, d.re);
        values[k - 1] = choose(block, roots.far, values[k - 1]);
        values[k] = choose(block, roots.near, values[k]);
    }
}

#endif
