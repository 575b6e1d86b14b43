/* The shifted QR iteration on a Hessenberg matrix, down to blocks of order 1 and 2: deflation, shifts, and
 * the small transforms of a sweep. Real matrices take Francis double shifts, and complex ones Wilkinson
 * shifts. */
#ifndef CPU_SIMD_EIGVALS_QR_H
#define CPU_SIMD_EIGVALS_QR_H

#include "roots.h"

/* Counted in sweeps since a lane's block last lost a row. */
enum { EXCEPTIONAL_PERIOD = 10, STALLED = 3 * EXCEPTIONAL_PERIOD };

/* Each lane's lowest block that is still to be reduced, and how its sweep starts. */
typedef struct sweep {
    mask low, high;      /* A lane that is finished has both at 0. */
    int64_t first, last; /* The rows that any lane works on. */
    pair start[3]; /* The first column of the shifted matrix. Real sweeps use `re`, complex ones two entries.
                    */
} sweep;

ALWAYS_INLINE mask below_first_row(const sweep *block, int64_t k) {
    return WHERE(EACH(k) > block->low) & WHERE(EACH(k) <= block->high);
}

/* The largest entry on the three middle diagonals of each lane's block. */
ALWAYS_INLINE real block_size(matrix h, const sweep *block) {
    real largest = ZERO;
    for (int64_t k = block->first + 1; k <= block->last; k++) {
        real diagonal = larger(size_at(h, k - 1, k - 1), size_at(h, k, k));
        real beside = larger(size_at(h, k - 1, k), size_at(h, k, k - 1));
        largest = larger(largest, only(below_first_row(block, k), larger(diagonal, beside)));
    }
    return largest;
}

/* Dropping c from the 2 by 2 that ends at k moves its eigenvalues by about b c / (a - d). Following Ahues and
 * Tisseur, that must be lost in the rounding of each, or a small one beside a large one would be wrong. */
ALWAYS_INLINE mask barely_coupled(matrix h, int64_t k) {
    real least = smaller(size_at(h, k - 1, k - 1), size_at(h, k, k));
    real gap = larger(size_of(minus(entry(h, k - 1, k - 1), entry(h, k, k))), least * EPSILON);
    real above = size_at(h, k - 1, k), below = size_at(h, k, k - 1);
    real unit = reciprocal_of_power(power_of_two(larger(gap, above)));
    return WHERE(below * (above * unit) <= least * EPSILON * (gap * unit));
}

/* Sets to zero the subdiagonal entries that no longer matter. A lane that has stalled settles for accuracy
 * relative to its block. */
ALWAYS_INLINE void deflate(matrix h, const sweep *done, mask stalled, mask abandoned) {
    real floor = REAL(SMALLEST / EPSILON);
    if (__builtin_expect(any(stalled), 0)) {
        floor = larger(floor, only(stalled, block_size(h, done) * EPSILON));
        floor = PICK(abandoned, REAL(INFINITY), floor);
    }
    for (int64_t k = done->first + 1; k <= done->last; k++) {
        real below = size_at(h, k, k - 1);
        real limit = larger((size_at(h, k - 1, k - 1) + size_at(h, k, k)) * EPSILON, floor);
        mask small = WHERE(below <= limit) & below_first_row(done, k);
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
ALWAYS_INLINE bool find_blocks(matrix h, sweep *next, corner *tail) {
    mask found = EACH(0), open = EACH(0);
    int64_t k = next->last;
    next->low = next->high = EACH(0);
    next->first = next->last = 0;
    *tail = (corner){0};
    for (; k > 0 && any(~found | open); k--) {
        mask linked = WHERE(size_at(h, k, k - 1) != ZERO);
        real above = k > 1 ? size_at(h, k - 1, k - 2) : ZERO;
        mask ends = ~found & linked & WHERE(above != ZERO);
        if (any(ends)) {
            next->last = greater(next->last, k);
            next->high |= ends & EACH(k);
            *tail =
                (corner){choose(ends, entry(h, k - 1, k - 1), tail->a),
                         choose(ends, entry(h, k - 1, k), tail->b), choose(ends, entry(h, k, k - 1), tail->c),
                         choose(ends, entry(h, k, k), tail->d), PICK(ends, above, tail->above)};
            found |= ends;
        }
        open = (open | ends) & linked;
        next->low = PICK(open, EACH(k - 1), next->low);
        next->first = any(open) ? k - 1 : next->first;
    }
    return next->last > 0;
}

/* Two real shifts are replaced by the nearer one twice, which converges where the pair would cycle. */
ALWAYS_INLINE void start_real(matrix h, sweep *next, corner tail, mask exceptional) {
    root_pair roots = real_roots(tail.a.re, tail.b.re, tail.c.re, tail.d.re);
    real jolt = magnitude(tail.c.re) + tail.above;
    real re = PICK(exceptional, madd(jolt, REAL(0.75), tail.d.re), roots.near.re);
    real im = PICK(exceptional, jolt * (scalar)0.66, roots.far.im);
    real p = ZERO, q = ZERO, r = ZERO;
    mask waiting = WHERE(next->high > EACH(0));
    for (int64_t k = next->first; any(waiting); k++) {
        mask here = waiting & WHERE(next->low == EACH(k));
        real x = *at(h, k, k) - re, below = *at(h, k + 1, k);
        real unit = reciprocal_of_power(power_of_two(magnitude(x) + im + magnitude(below)));
        below *= unit;
        p = PICK(here, madd(below, *at(h, k, k + 1), madd(x, x * unit, im * (im * unit))), p);
        q = PICK(here, below * (x + (*at(h, k + 1, k + 1) - re)), q);
        r = PICK(here, below * *at(h, k + 2, k + 1), r);
        waiting &= ~here;
    }
    next->start[0].re = p;
    next->start[1].re = q;
    next->start[2].re = r;
}

ALWAYS_INLINE void start_complex(matrix h, sweep *next, corner tail, mask exceptional) {
    real jolt = size_of(tail.c) + tail.above;
    pair jolted = minus(tail.d, (pair){jolt * (scalar)-0.75, jolt * (scalar)-0.25});
    pair shift = choose(exceptional, jolted, complex_roots(tail.a, tail.b, tail.c, tail.d).near);
    next->start[0] = next->start[1] = (pair){ZERO, ZERO};
    mask waiting = WHERE(next->high > EACH(0));
    for (int64_t k = next->first; any(waiting); k++) {
        mask here = waiting & WHERE(next->low == EACH(k));
        next->start[0] = choose(here, minus(entry(h, k, k), shift), next->start[0]);
        next->start[1] = choose(here, entry(h, k + 1, k), next->start[1]);
        waiting &= ~here;
    }
}

/* I - t u', with u = (1, u1, u2). It is all zeros in a lane that sits this step out. */
typedef struct reflector {
    real u1, u2, t0, t1, t2;
} reflector;

/* Step k of a real sweep: clears the bulge from column k - 1, and returns the reflector that does so. */
ALWAYS_INLINE reflector next_reflector(matrix h, const sweep *now, int64_t k) {
    mask starts = WHERE(now->low == EACH(k));
    real p = now->start[0].re, q = now->start[1].re, r = now->start[2].re;
    bool three = k + 2 <= now->last;
    if (k > now->first) {
        p = PICK(starts, p, *at(h, k, k - 1));
        q = PICK(starts, q, *at(h, k + 1, k - 1));
        r = three ? PICK(starts, r, *at(h, k + 2, k - 1)) : ZERO;
    }
    real rest = larger(magnitude(q), magnitude(r));
    mask active = WHERE(now->low <= EACH(k)) & WHERE(EACH(k) < now->high) & WHERE(rest != ZERO);
    /* The next step waits for this chain, so scaling is left to the rare lane whose squares would underflow.
     */
    real squares = madd(p, p, madd(q, q, r * r)), size = REAL(1);
    mask tiny = active & WHERE(squares < REAL(SMALLEST / EPSILON));
    if (__builtin_expect(any(tiny), 0)) {
        size = PICK(tiny, power_of_two(larger(magnitude(p), rest)), size);
        real unit = reciprocal_of_power(size);
        p *= unit;
        q *= unit;
        r *= unit;
        squares = madd(p, p, madd(q, q, r * r));
    }
    real norm = signed_like(root(squares), p), pivot = p + norm;
    real inverse = only(active, 1 / pivot), t0 = only(active, pivot / norm);
    if (k > now->first) {
        *at(h, k, k - 1) = PICK(active & ~starts, -norm * size, *at(h, k, k - 1));
        *at(h, k + 1, k - 1) = ZERO;
        if (three)
            *at(h, k + 2, k - 1) = ZERO;
    }
    real u1 = q * inverse, u2 = r * inverse;
    return (reflector){.u1 = u1, .u2 = u2, .t0 = t0, .t1 = t0 * u1, .t2 = t0 * u2};
}

/* Without `three`, z is not touched. */
ALWAYS_INLINE void reflect(reflector by, real *x, real *y, real *z, bool three) {
    real a = *x, b = *y, sum = madd(by.u1, b, a);
    if (three) {
        sum = madd(by.u2, *z, sum);
        *z = madd(-by.t2, sum, *z);
    }
    *y = madd(-by.t1, sum, b);
    *x = madd(-by.t0, sum, a);
}

/* Takes a row's pair (x, y) to (x c + y s, y c* - x s*). Columns take the conjugate rotation. */
typedef struct rotation {
    pair c, s;
} rotation;

/* Step k of a complex sweep. */
ALWAYS_INLINE rotation next_rotation(matrix h, const sweep *now, int64_t k) {
    mask starts = WHERE(now->low == EACH(k));
    pair f = now->start[0], g = now->start[1];
    if (k > now->first) {
        f = choose(starts, f, entry(h, k, k - 1));
        g = choose(starts, g, entry(h, k + 1, k - 1));
    }
    mask active = WHERE(now->low <= EACH(k)) & WHERE(EACH(k) < now->high) & WHERE(size_of(g) != ZERO);
    real size = power_of_two(larger(size_of(f), size_of(g))), unit = reciprocal_of_power(size);
    f = scaled(f, unit);
    g = scaled(g, unit);
    real norm = root(madd(f.re, f.re, f.im * f.im) + madd(g.re, g.re, g.im * g.im)),
         inverse = only(active, 1 / norm);
    if (k > now->first) {
        set_entry(h, k, k - 1, choose(active & ~starts, (pair){norm * size, ZERO}, entry(h, k, k - 1)));
        set_entry(h, k + 1, k - 1, (pair){ZERO, ZERO});
    }
    return (rotation){.c = {PICK(active, f.re * inverse, REAL(1)), f.im * inverse}, .s = scaled(g, inverse)};
}

ALWAYS_INLINE rotation conjugate_rotation(rotation by) {
    return (rotation){conjugate(by.c), conjugate(by.s)};
}

ALWAYS_INLINE void rotate(rotation by, real *x, real *y) {
    pair a = {x[0], x[1]}, b = {y[0], y[1]};
    pair first = product_plus(a, by.c, product(b, by.s));
    pair second = product_plus(b, conjugate(by.c), product(a, negated(conjugate(by.s))));
    x[0] = first.re;
    x[1] = first.im;
    y[0] = second.re;
    y[1] = second.im;
}

/* Iterates until only the final blocks are left, and returns the lanes that did not converge. */
ALWAYS_INLINE mask iterate(matrix h, void (*run_sweep)(matrix h, const sweep *now)) {
    const int64_t most_sweeps = 30 * greater(h.n, 10);
    sweep now = {.low = EACH(0), .high = EACH(h.n), .first = 0, .last = h.n - 1};
    mask sweeps = EACH(0), until_exceptional = EACH(0), failed = EACH(0);
    corner tail;
    for (;;) {
        mask abandoned = WHERE(sweeps > EACH(most_sweeps)), high = now.high;
        failed |= abandoned;
        deflate(h, &now, WHERE(sweeps >= EACH(STALLED)), abandoned);
        if (!find_blocks(h, &now, &tail))
            return failed;
        mask same = WHERE(now.high == high) & WHERE(high > EACH(0));
        sweeps = (sweeps & same) + 1;
        until_exceptional =
            PICK(same & WHERE(until_exceptional > EACH(0)), until_exceptional, EACH(EXCEPTIONAL_PERIOD)) - 1;
        if (h.parts == 2)
            start_complex(h, &now, tail, WHERE(until_exceptional == EACH(0)));
        else
            start_real(h, &now, tail, WHERE(until_exceptional == EACH(0)));
        run_sweep(h, &now);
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
        pair a = entry(h, k - 1, k - 1), b = entry(h, k - 1, k), c = entry(h, k, k - 1), d = entry(h, k, k);
        root_pair roots = h.parts == 2 ? complex_roots(a, b, c, d) : real_roots(a.re, b.re, c.re, d.re);
        values[k - 1] = choose(block, roots.far, values[k - 1]);
        values[k] = choose(block, roots.near, values[k]);
    }
}

#endif
