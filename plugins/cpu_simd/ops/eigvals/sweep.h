/* The small transforms with which a QR sweep chases the bulge: Householder reflectors of order 3 for real
 * matrices, and Givens rotations for complex matrices. */
#ifndef CPU_SIMD_EIGVALS_SWEEP_H
#define CPU_SIMD_EIGVALS_SWEEP_H

#include "real.h"

/* Each lane's active block, and how its sweep starts. */
typedef struct sweep_state {
    mask low, high;      /* The block's first and last row, or both 0 in a finished lane. */
    int64_t first, last; /* The rows that any lane works on. */

    /* The first column of the shifted matrix: three real parts, or two complex entries. */
    cplx start[3];
} sweep_state;

/* I - t u', with u = (1, u1, u2) and t = tau u. The fields are 0 in a lane that skips this step. */
typedef struct reflector {
    real u1, u2, t0, t1, t2;
} reflector;

/* Step k of a Francis sweep. Returns the reflector that takes (p, q, r) to (-norm, 0, 0), and writes that
 * result to column k - 1. (p, q, r) is the bulge in that column, or `start` at a block's first row. */
ALWAYS_INLINE reflector next_reflector(matrix h, const sweep_state *sweep, int64_t k) {
    mask starts = WHERE(sweep->low == INTEGER(k));
    real p = sweep->start[0].re;
    real q = sweep->start[1].re;
    real r = sweep->start[2].re;
    bool has_third = k + 2 <= sweep->last;
    if (k > sweep->first) {
        p = PICK(starts, p, *at(h, k, k - 1));
        q = PICK(starts, q, *at(h, k + 1, k - 1));
        r = has_third ? PICK(starts, r, *at(h, k + 2, k - 1)) : ZERO;
    }

    real below = vmax(vabs(q), vabs(r));
    mask active = WHERE(sweep->low <= INTEGER(k)) & WHERE(INTEGER(k) < sweep->high) & WHERE(below != ZERO);

    /* The next step waits for this dependency chain, so only the rare lane whose squares would underflow is
     * scaled. */
    real squares = madd(p, p, madd(q, q, r * r));
    real scale = REAL(1);
    mask tiny = active & WHERE(squares < REAL(SAFE_MIN / EPSILON));
    if (__builtin_expect(any(tiny), 0)) {
        scale = PICK(tiny, power_of_two(vmax(vabs(p), below)), scale);
        real inv_scale = reciprocal_of_power(scale);
        p *= inv_scale;
        q *= inv_scale;
        r *= inv_scale;
        squares = madd(p, p, madd(q, q, r * r));
    }

    real norm = with_sign_of(vsqrt(squares), p);
    real pivot = p + norm;
    real inverse = only_where(active, 1 / pivot);
    real t0 = only_where(active, pivot / norm);

    if (k > sweep->first) {
        *at(h, k, k - 1) = PICK(active & ~starts, -norm * scale, *at(h, k, k - 1));
        *at(h, k + 1, k - 1) = ZERO;
        if (has_third)
            *at(h, k + 2, k - 1) = ZERO;
    }

    real u1 = q * inverse;
    real u2 = r * inverse;
    return (reflector){.u1 = u1, .u2 = u2, .t0 = t0, .t1 = t0 * u1, .t2 = t0 * u2};
}

/* Applies a reflector to (x, y, z). Without `has_third`, z is not touched. */
ALWAYS_INLINE void reflect(reflector transform, real *x, real *y, real *z, bool has_third) {
    real a = *x;
    real b = *y;
    real dot = madd(transform.u1, b, a);
    if (has_third) {
        dot = madd(transform.u2, *z, dot);
        *z = madd(-transform.t2, dot, *z);
    }
    *y = madd(-transform.t1, dot, b);
    *x = madd(-transform.t0, dot, a);
}

/* A Givens rotation, which takes a row's entries (x, y) to (x c + y s, y c* - x s*). A column's entries take
 * the conjugate rotation. */
typedef struct rotation {
    cplx c, s;
} rotation;

/* Step k of a complex sweep. Returns the rotation that takes (f, g) to (norm, 0), and writes that result to
 * column k - 1. (f, g) is the bulge in that column, or `start` at a block's first row. */
ALWAYS_INLINE rotation next_rotation(matrix h, const sweep_state *sweep, int64_t k) {
    mask starts = WHERE(sweep->low == INTEGER(k));
    cplx f = sweep->start[0];
    cplx g = sweep->start[1];
    if (k > sweep->first) {
        f = cselect(starts, f, entry(h, k, k - 1));
        g = cselect(starts, g, entry(h, k + 1, k - 1));
    }

    mask active = WHERE(sweep->low <= INTEGER(k)) & WHERE(INTEGER(k) < sweep->high) & WHERE(abs1(g) != ZERO);
    real scale = power_of_two(vmax(abs1(f), abs1(g)));
    real inv_scale = reciprocal_of_power(scale);
    f = cscale(f, inv_scale);
    g = cscale(g, inv_scale);
    real norm = vsqrt(madd(f.re, f.re, f.im * f.im) + madd(g.re, g.re, g.im * g.im));
    real inverse = only_where(active, 1 / norm);

    if (k > sweep->first) {
        set_entry(h, k, k - 1, cselect(active & ~starts, (cplx){norm * scale, ZERO}, entry(h, k, k - 1)));
        set_entry(h, k + 1, k - 1, (cplx){ZERO, ZERO});
    }
    return (rotation){.c = {PICK(active, f.re * inverse, REAL(1)), f.im * inverse}, .s = cscale(g, inverse)};
}

ALWAYS_INLINE rotation conjugate_rotation(rotation transform) {
    return (rotation){.c = conjugate(transform.c), .s = conjugate(transform.s)};
}

ALWAYS_INLINE void rotate(rotation transform, real *x, real *y) {
    cplx a = {x[0], x[1]};
    cplx b = {y[0], y[1]};
    cplx first = cmadd(a, transform.c, cmul(b, transform.s));
    cplx second = cmadd(b, conjugate(transform.c), cmul(a, cneg(conjugate(transform.s))));

    x[0] = first.re;
    x[1] = first.im;
    y[0] = second.re;
    y[1] = second.im;
}

#endif
