/* The small transforms with which a QR sweep chases the bulge: reflectors for real matrices, and rotations
 * for complex ones. */
#ifndef CPU_SIMD_EIGVALS_SWEEP_H
#define CPU_SIMD_EIGVALS_SWEEP_H

#include "real.h"

/* Each lane's lowest block that is still to be reduced, and how its sweep starts. */
typedef struct sweep_state {
    mask low, high;      /* A lane that is finished has both at 0. */
    int64_t first, last; /* The rows that any lane works on. */
    /* The first column of the shifted matrix. Real sweeps use `re`, complex ones two entries. */
    pair start[3];
} sweep_state;

/* I - t u', with u = (1, u1, u2). It is all zeros in a lane that sits this step out. */
typedef struct reflector {
    real u1, u2, t0, t1, t2;
} reflector;

/* Step k of a real sweep: clears the bulge from column k - 1, and returns the reflector that does so. */
ALWAYS_INLINE reflector next_reflector(matrix h, const sweep_state *sweep, int64_t k) {
    mask starts = WHERE(sweep->low == EACH(k));
    real p = sweep->start[0].re;
    real q = sweep->start[1].re;
    real r = sweep->start[2].re;
    bool has_third = k + 2 <= sweep->last;
    if (k > sweep->first) {
        p = PICK(starts, p, *at(h, k, k - 1));
        q = PICK(starts, q, *at(h, k + 1, k - 1));
        r = has_third ? PICK(starts, r, *at(h, k + 2, k - 1)) : ZERO;
    }
    real rest = larger(magnitude(q), magnitude(r));
    mask active = WHERE(sweep->low <= EACH(k)) & WHERE(EACH(k) < sweep->high) & WHERE(rest != ZERO);
    /* The next step waits for this chain, so scaling is left to the rare lane whose squares would underflow.
     */
    real squares = madd(p, p, madd(q, q, r * r));
    real size = REAL(1);
    mask tiny = active & WHERE(squares < REAL(SMALLEST / EPSILON));
    if (__builtin_expect(any(tiny), 0)) {
        size = PICK(tiny, power_of_two(larger(magnitude(p), rest)), size);
        real unit = reciprocal_of_power(size);
        p *= unit;
        q *= unit;
        r *= unit;
        squares = madd(p, p, madd(q, q, r * r));
    }
    real norm = signed_like(root(squares), p);
    real pivot = p + norm;
    real inverse = only(active, 1 / pivot);
    real t0 = only(active, pivot / norm);
    if (k > sweep->first) {
        *at(h, k, k - 1) = PICK(active & ~starts, -norm * size, *at(h, k, k - 1));
        *at(h, k + 1, k - 1) = ZERO;
        if (has_third)
            *at(h, k + 2, k - 1) = ZERO;
    }
    real u1 = q * inverse;
    real u2 = r * inverse;
    return (reflector){.u1 = u1, .u2 = u2, .t0 = t0, .t1 = t0 * u1, .t2 = t0 * u2};
}

/* Without `has_third`, z is not touched. */
ALWAYS_INLINE void reflect(reflector transform, real *x, real *y, real *z, bool has_third) {
    real a = *x;
    real b = *y;
    real sum = madd(transform.u1, b, a);
    if (has_third) {
        sum = madd(transform.u2, *z, sum);
        *z = madd(-transform.t2, sum, *z);
    }
    *y = madd(-transform.t1, sum, b);
    *x = madd(-transform.t0, sum, a);
}

/* Takes a row's pair (x, y) to (x c + y s, y c* - x s*). Columns take the conjugate rotation. */
typedef struct rotation {
    pair c, s;
} rotation;

/* Step k of a complex sweep. */
ALWAYS_INLINE rotation next_rotation(matrix h, const sweep_state *sweep, int64_t k) {
    mask starts = WHERE(sweep->low == EACH(k));
    pair f = sweep->start[0];
    pair g = sweep->start[1];
    if (k > sweep->first) {
        f = choose(starts, f, entry(h, k, k - 1));
        g = choose(starts, g, entry(h, k + 1, k - 1));
    }
    mask active = WHERE(sweep->low <= EACH(k)) & WHERE(EACH(k) < sweep->high) & WHERE(size_of(g) != ZERO);
    real size = power_of_two(larger(size_of(f), size_of(g)));
    real unit = reciprocal_of_power(size);
    f = scaled(f, unit);
    g = scaled(g, unit);
    real norm = root(madd(f.re, f.re, f.im * f.im) + madd(g.re, g.re, g.im * g.im));
    real inverse = only(active, 1 / norm);
    if (k > sweep->first) {
        set_entry(h, k, k - 1, choose(active & ~starts, (pair){norm * size, ZERO}, entry(h, k, k - 1)));
        set_entry(h, k + 1, k - 1, (pair){ZERO, ZERO});
    }
    return (rotation){.c = {PICK(active, f.re * inverse, REAL(1)), f.im * inverse}, .s = scaled(g, inverse)};
}

ALWAYS_INLINE rotation conjugate_rotation(rotation transform) {
    return (rotation){.c = conjugate(transform.c), .s = conjugate(transform.s)};
}

ALWAYS_INLINE void rotate(rotation transform, real *x, real *y) {
    pair a = {x[0], x[1]};
    pair b = {y[0], y[1]};
    pair first = product_plus(a, transform.c, product(b, transform.s));
    pair second = product_plus(b, conjugate(transform.c), product(a, negated(conjugate(transform.s))));
    x[0] = first.re;
    x[1] = first.im;
    y[0] = second.re;
    y[1] = second.im;
}

#endif
