/* The eigenvalues of the 2 by 2 matrix (a b; c d).
 *
 * With g = (a - d) / 2, they are a + bc / z and d - bc / z, where z = g + sqrt(g^2 + bc). The root takes the
 * sign that makes z large, so nothing cancels and a small eigenvalue is as accurate as a large one. */
#ifndef CPU_SIMD_EIGVALS_2X2_H
#define CPU_SIMD_EIGVALS_2X2_H

#include "real.h"

/* `near` is the eigenvalue closer to d. Of two conjugates, `far` has the positive imaginary part. */
typedef struct eigenvalue_pair {
    cplx near, far;
} eigenvalue_pair;

/* A power of two near z, from the magnitudes of g, b and c. The mean of two floats' bits is nearly their
 * geometric mean. */
ALWAYS_INLINE real scale_of_z(real half_gap, real b, real c) {
    return power_of_two(half_gap + from_bits((bits_of(b) >> 1) + (bits_of(c) >> 1)));
}

ALWAYS_INLINE eigenvalue_pair real_eigenvalues_2x2(real a, real b, real c, real d) {
    real half_gap = (a - d) * (scalar)0.5;
    real middle = (a + d) * (scalar)0.5;

    /* g, bc and z are divided by `scale`, so that no square overflows or underflows. */
    real scale = scale_of_z(vabs(half_gap), vabs(b), vabs(c));
    real inv_scale = reciprocal_of_power(scale);
    real bc = b * inv_scale * c;
    half_gap *= inv_scale;

    real discriminant = madd(half_gap, half_gap, bc * inv_scale);
    real root = vsqrt(vabs(discriminant));
    real z = half_gap + with_sign_of(root, half_gap);
    real correction = only_where(WHERE(z != ZERO), bc / z);

    mask conjugates = WHERE(discriminant < ZERO);
    real im = only_where(conjugates, root * scale);
    return (eigenvalue_pair){.near = {PICK(conjugates, middle, d - correction), -im},
                             .far = {PICK(conjugates, middle, a + correction), im}};
}

/* Either of the two square roots. */
ALWAYS_INLINE cplx complex_sqrt(cplx z) {
    real size = power_of_two(abs1(z));
    cplx scaled = cscale(z, reciprocal_of_power(size));
    real modulus = vsqrt(madd(scaled.re, scaled.re, scaled.im * scaled.im)) * size;

    real big = vsqrt((modulus + vabs(z.re)) * (scalar)0.5);
    real small = only_where(WHERE(big != ZERO), z.im / (big + big));
    return cselect(WHERE(z.re < ZERO), (cplx){small, big}, (cplx){big, small});
}

ALWAYS_INLINE eigenvalue_pair complex_eigenvalues_2x2(cplx a, cplx b, cplx c, cplx d) {
    cplx half_gap = cscale(csub(a, d), REAL(0.5));
    real inv_scale = reciprocal_of_power(scale_of_z(abs1(half_gap), abs1(b), abs1(c)));
    cplx bc = cmul(cscale(b, inv_scale), c);
    half_gap = cscale(half_gap, inv_scale);

    /* z = g + root or g - root, whichever is larger. */
    cplx root = complex_sqrt(cmadd(half_gap, half_gap, cscale(bc, inv_scale)));
    mask opposed = WHERE(madd(half_gap.re, root.re, half_gap.im * root.im) < ZERO);
    cplx z = csub(half_gap, cselect(opposed, root, cneg(root)));

    real z_squared = madd(z.re, z.re, z.im * z.im);
    cplx inverse = cscale(conjugate(z), only_where(WHERE(z_squared > REAL(SAFE_MIN)), 1 / z_squared));
    cplx correction = cmul(bc, inverse);
    return (eigenvalue_pair){.near = csub(d, correction), .far = csub(a, cneg(correction))};
}

#endif
