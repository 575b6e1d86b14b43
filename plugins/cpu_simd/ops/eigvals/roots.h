/* The eigenvalues of the 2 by 2 matrix (a b; c d).
 *
 * With g = (a - d) / 2, they are a + bc / z and d - bc / z, where z = g + sqrt(g^2 + bc). The root takes the
 * sign that makes z large, so nothing cancels and a small eigenvalue is as accurate as a large one. */
#ifndef CPU_SIMD_EIGVALS_ROOTS_H
#define CPU_SIMD_EIGVALS_ROOTS_H

#include "real.h"

/* `near` is the one closer to d. Of two conjugates, `far` is the upper. */
typedef struct root_pair {
    pair near, far;
} root_pair;

/* A power of two near z, from the sizes of g, b and c. The mean of the bits is nearly the geometric mean. */
ALWAYS_INLINE real scale_of_z(real half_gap, real b, real c) {
    return power_of_two(half_gap + from_bits((bits_of(b) >> 1) + (bits_of(c) >> 1)));
}

ALWAYS_INLINE root_pair real_roots(real a, real b, real c, real d) {
    real half_gap = (a - d) * (scalar)0.5;
    real middle = (a + d) * (scalar)0.5;
    real scale = scale_of_z(magnitude(half_gap), magnitude(b), magnitude(c));
    real unit = reciprocal_of_power(scale);
    real coupling = b * unit * c;
    half_gap *= unit;
    real discriminant = madd(half_gap, half_gap, coupling * unit);
    real width = root(magnitude(discriminant));
    real z = half_gap + signed_like(width, half_gap);
    real nudge = only(WHERE(z != ZERO), coupling / z);
    mask conjugates = WHERE(discriminant < ZERO);
    real im = only(conjugates, width * scale);
    return (root_pair){.near = {PICK(conjugates, middle, d - nudge), -im},
                       .far = {PICK(conjugates, middle, a + nudge), im}};
}

/* One of the two square roots. */
ALWAYS_INLINE pair complex_root(pair z) {
    real size = power_of_two(size_of(z));
    pair unit = scaled(z, reciprocal_of_power(size));
    real modulus = root(madd(unit.re, unit.re, unit.im * unit.im)) * size;
    real big = root((modulus + magnitude(z.re)) * (scalar)0.5);
    real small = only(WHERE(big != ZERO), z.im / (big + big));
    return choose(WHERE(z.re < ZERO), (pair){small, big}, (pair){big, small});
}

ALWAYS_INLINE root_pair complex_roots(pair a, pair b, pair c, pair d) {
    pair half_gap = scaled(minus(a, d), REAL(0.5));
    real unit = reciprocal_of_power(scale_of_z(size_of(half_gap), size_of(b), size_of(c)));
    pair coupling = product(scaled(b, unit), c);
    half_gap = scaled(half_gap, unit);
    pair width = complex_root(product_plus(half_gap, half_gap, scaled(coupling, unit)));
    mask opposed = WHERE(madd(half_gap.re, width.re, half_gap.im * width.im) < ZERO);
    pair z = minus(half_gap, choose(opposed, width, negated(width)));
    real z_squared = madd(z.re, z.re, z.im * z.im);
    pair inverse = scaled(conjugate(z), only(WHERE(z_squared > REAL(SMALLEST)), 1 / z_squared));
    pair nudge = product(coupling, inverse);
    return (root_pair){.near = minus(d, nudge), .far = minus(a, negated(nudge))};
}

#endif
