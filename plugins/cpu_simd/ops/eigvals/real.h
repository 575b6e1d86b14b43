/* The solver's real, complex and matrix types. The includer defines REAL_BITS as 32 or 64, and IN_LANES as 1
 * or 0. */
#ifndef CPU_SIMD_EIGVALS_REAL_H
#define CPU_SIMD_EIGVALS_REAL_H

#include <float.h>

#include "solver.h"

/* A matrix is scaled so that its largest entry is near WORKING_SIZE. That is as high as still lets a sweep
 * square the entries, which leaves the most room below for small entries. */
#if REAL_BITS == 32
typedef float scalar;
typedef int32_t integer;
#define EPSILON FLT_EPSILON
#define SAFE_MIN FLT_MIN
#define FRACTION_BITS F32_FRACTION_BITS
#define WORKING_SIZE 0x1p50F
#define OF_PRECISION(name) name##_f32
#else
typedef double scalar;
typedef int64_t integer;
#define EPSILON DBL_EPSILON
#define SAFE_MIN DBL_MIN
#define FRACTION_BITS F64_FRACTION_BITS
#define WORKING_SIZE 0x1p470
#define OF_PRECISION(name) name##_f64
#endif

/* A `mask` has all ones or all zeros in each lane. The type also serves for a small integer in each lane.
 * WHERE turns a comparison into a mask. */
#if IN_LANES
typedef VECTOR_OF(scalar, VECTOR_BYTES) real;
typedef VECTOR_OF(integer, VECTOR_BYTES) mask;
#define WHERE(comparison) (comparison)
#define LANE(value, lane) (value)[lane]
#define PICK SELECT
#define bits_of(value) ((mask)(value))
#define from_bits(bits) ((real)(bits))
#define madd OF_PRECISION(madd)
#define vsqrt OF_PRECISION(sqrt)
#define vmax OF_PRECISION(max)
#define vmin OF_PRECISION(min)
#define any(lanes) any_bit((vu8)(lanes))
#else
/* Plain scalars: gcc 12 miscompiles the masks of one-lane vectors. */
typedef double real;
typedef int64_t mask;
#define WHERE(comparison) (-(mask)(comparison))
#define LANE(value, lane) (&(value))[lane]
#define PICK(lanes, yes, no) ((lanes) ? (yes) : (no))
#define bits_of(value) ((mask)tn_f64_bits(value))
#define from_bits(bits) tn_f64_from_bits((uint64_t)(bits))
#define madd(a, b, c) IF_AVX2(fma(a, b, c), (a) * (b) + (c))
#define vsqrt sqrt
#define any(lanes) ((lanes) != 0)

ALWAYS_INLINE real vmax(real a, real b) {
    return a > b ? a : b;
}

ALWAYS_INLINE real vmin(real a, real b) {
    return a < b ? a : b;
}
#endif

enum { LANES = IN_LANES ? VECTOR_BYTES / sizeof(scalar) : 1 };

/* Broadcasts to every lane. */
#define REAL(value) SPLAT(real, (scalar)(value))
#define INTEGER(value) SPLAT(mask, (integer)(value))
#define ZERO ((real){0})

/* `a` where the mask is set, and zero elsewhere. */
ALWAYS_INLINE real only_where(mask lanes, real a) {
    return PICK(lanes, a, ZERO);
}

ALWAYS_INLINE real vabs(real a) {
#if IN_LANES
    return from_bits(bits_of(a) & ~bits_of(REAL(-0.0)));
#else
    return fabs(a);
#endif
}

/* `a`, negated where b < 0. This compares instead of copying the sign bit, since the sign of a zero can
 * depend on the other lanes. */
ALWAYS_INLINE real with_sign_of(real a, real b) {
    return PICK(b < ZERO, -a, a);
}

/* Rounds a >= 0 down to a power of two, within the range where the reciprocal is normal too. */
ALWAYS_INLINE real power_of_two(real a) {
    real clamped = vmin(vmax(a, REAL(SAFE_MIN)), REAL(1 / SAFE_MIN));
    return from_bits(bits_of(REAL(INFINITY)) & bits_of(clamped));
}

/* Exact, by negating the exponent. */
ALWAYS_INLINE real reciprocal_of_power(real power) {
    return from_bits(bits_of(REAL(1)) - bits_of(power) + bits_of(REAL(1)));
}

typedef struct cplx {
    real re, im;
} cplx;

ALWAYS_INLINE cplx conjugate(cplx a) {
    return (cplx){a.re, -a.im};
}

ALWAYS_INLINE cplx cneg(cplx a) {
    return (cplx){-a.re, -a.im};
}

ALWAYS_INLINE cplx csub(cplx a, cplx b) {
    return (cplx){a.re - b.re, a.im - b.im};
}

ALWAYS_INLINE cplx cscale(cplx a, real factor) {
    return (cplx){a.re * factor, a.im * factor};
}

ALWAYS_INLINE cplx cmul(cplx a, cplx b) {
    return (cplx){madd(a.re, b.re, -(a.im * b.im)), madd(a.re, b.im, a.im * b.re)};
}

/* a b + c. */
ALWAYS_INLINE cplx cmadd(cplx a, cplx b, cplx c) {
    return (cplx){madd(a.re, b.re, madd(-a.im, b.im, c.re)), madd(a.re, b.im, madd(a.im, b.re, c.im))};
}

ALWAYS_INLINE cplx cselect(mask lanes, cplx yes, cplx no) {
    return (cplx){PICK(lanes, yes.re, no.re), PICK(lanes, yes.im, no.im)};
}

/* |re| + |im|, LAPACK's CABS1. It is within a factor of sqrt(2) of the modulus, and cannot underflow. */
ALWAYS_INLINE real abs1(cplx a) {
    return vabs(a.re) + vabs(a.im);
}

/* sum + |x|^2. */
ALWAYS_INLINE real add_abs_squared(real sum, cplx x, int64_t parts) {
    if (parts == 2)
        sum = madd(x.im, x.im, sum);
    return madd(x.re, x.re, sum);
}

/* Row-major, with `pitch` entries from row to row. `parts` is the reals in an entry: 1, or 2 for a complex
 * matrix. It is a constant after inlining, so tests of it cost nothing. */
typedef struct matrix {
    real *entries;
    int64_t n, pitch, parts;
} matrix;

ALWAYS_INLINE real *at(matrix h, int64_t row, int64_t column) {
    return h.entries + (row * h.pitch + column) * h.parts;
}

ALWAYS_INLINE cplx entry(matrix h, int64_t row, int64_t column) {
    return (cplx){at(h, row, column)[0], h.parts == 2 ? at(h, row, column)[1] : ZERO};
}

ALWAYS_INLINE void set_entry(matrix h, int64_t row, int64_t column, cplx value) {
    at(h, row, column)[0] = value.re;
    if (h.parts == 2)
        at(h, row, column)[1] = value.im;
}

ALWAYS_INLINE real abs1_at(matrix h, int64_t row, int64_t column) {
    return h.parts == 2 ? abs1(entry(h, row, column)) : vabs(*at(h, row, column));
}

#endif
