/* The shifted QR iteration on a Hessenberg matrix: deflation, shifts, and the small transforms of a sweep.
 * Real matrices take Francis double shifts down to blocks of order 1 and 2. Complex ones take Wilkinson
 * shifts. */
#ifndef CPU_SIMD_EIGVALS_QR_H
#define CPU_SIMD_EIGVALS_QR_H

#include "real.h"

enum { EXCEPTIONAL_PERIOD = 10 };

/* Each lane's lowest block that is still to be reduced, and how its sweep starts. */
typedef struct sweep {
    mask low, high;      /* A lane that is finished has both at 0. */
    int64_t first, last; /* The rows that any lane works on. */
    pair start[3]; /* The first column of the shifted matrix. Real sweeps use `re`, complex ones two entries.
                    */
} sweep;

/* Sets to zero the subdiagonal entries that no longer matter. A lane that has stalled gives up on accuracy
 * relative to the neighbouring diagonal, and settles for accuracy relative to the matrix, whose size is
 * near 1. */
ALWAYS_INLINE void deflate(matrix h, const sweep *done, mask stalled, mask abandoned) {
    real floor = PICK(abandoned, REAL(INFINITY), PICK(stalled, REAL(EPSILON), REAL(SMALLEST / EPSILON)));
    for (int64_t k = done->first + 1; k <= done->last; k++) {
        real limit = larger((size_at(h, k - 1, k - 1) + size_at(h, k, k)) * EPSILON, floor);
        mask keep =
            WHERE(size_at(h, k, k - 1) > limit) | WHERE(EACH(k) <= done->low) | WHERE(EACH(k) > done->high);
        for (int64_t part = 0; part < h.parts; part++)
            at(h, k, k - 1)[part] = only(keep, at(h, k, k - 1)[part]);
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
        mask ends = ~found & linked & (h.parts == 2 ? linked : WHERE(above != ZERO));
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

/* The eigenvalues of a real 2 by 2 are near + i im and far - i im. `near` is the one closer to d. */
typedef struct real_roots {
    real near, far, im;
} real_roots;

ALWAYS_INLINE real_roots roots_of(real a, real b, real c, real d) {
    real size = power_of_two(magnitude(a) + magnitude(b) + magnitude(c) + magnitude(d)),
         unit = reciprocal_of_power(size);
    real half_gap = (a - d) * unit * (scalar)0.5, bc = (b * unit) * (c * unit);
    real discriminant = madd(half_gap, half_gap, bc), width = root(magnitude(discriminant));
    real z = half_gap + signed_like(width, half_gap), middle = (a + d) * (scalar)0.5;
    real nudge = only(WHERE(z != ZERO), bc / z) * size;
    mask is_pair = WHERE(discriminant < ZERO);
    return (real_roots){.near = PICK(is_pair, middle, d - nudge),
                        .far = PICK(is_pair, middle, a + nudge),
                        .im = only(is_pair, width * size)};
}

/* Two real shifts are replaced by the nearer one twice, which converges where the pair would cycle. */
ALWAYS_INLINE void start_real(matrix h, sweep *next, corner tail, mask exceptional) {
    real_roots roots = roots_of(tail.a.re, tail.b.re, tail.c.re, tail.d.re);
    real jolt = magnitude(tail.c.re) + tail.above;
    real re = PICK(exceptional, madd(jolt, REAL(0.75), tail.d.re), roots.near);
    real im = PICK(exceptional, jolt * (scalar)0.66, roots.im);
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

ALWAYS_INLINE pair complex_root(pair z) {
    real size = power_of_two(size_of(z));
    pair unit = scaled(z, reciprocal_of_power(size));
    real big = root((root(madd(unit.re, unit.re, unit.im * unit.im)) * size + magnitude(z.re)) * (scalar)0.5);
    real small = only(WHERE(big != ZERO), z.im / (big + big));
    return choose(WHERE(z.re < ZERO), (pair){small, big}, (pair){big, small});
}

ALWAYS_INLINE void start_complex(matrix h, sweep *next, corner tail, mask exceptional) {
    real size = power_of_two(size_of(tail.a) + size_of(tail.b) + size_of(tail.c) + size_of(tail.d)),
         unit = reciprocal_of_power(size);
    pair half_gap = scaled(minus(tail.a, tail.d), unit * (scalar)0.5);
    pair width =
        complex_root(product_plus(half_gap, half_gap, product(scaled(tail.b, unit), scaled(tail.c, unit))));
    width = choose(WHERE(madd(half_gap.re, width.re, half_gap.im * width.im) < ZERO), negated(width), width);
    real jolt = size_of(tail.c) + tail.above;
    pair shift = minus(tail.d, choose(exceptional, (pair){jolt * (scalar)-0.75, jolt * (scalar)-0.25},
                                      scaled(minus(width, half_gap), size)));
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
        deflate(h, &now, WHERE(sweeps >= EACH(EXCEPTIONAL_PERIOD)), abandoned);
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
    for (int64_t k = 1; h.parts == 1 && k < h.n; k++) {
        mask block = WHERE(*at(h, k, k - 1) != ZERO);
        if (!any(block))
            continue;
        real_roots roots = roots_of(*at(h, k - 1, k - 1), *at(h, k - 1, k), *at(h, k, k - 1), *at(h, k, k));
        values[k - 1] = choose(block, (pair){roots.far, roots.im}, values[k - 1]);
        values[k] = choose(block, (pair){roots.near, -roots.im}, values[k]);
    }
}

#endif
