/* The solver's number types. The includer defines REAL_BITS (32 or 64), and IN_LANES as 1 or 0. */
#ifndef CPU_SIMD_EIGVALS_REAL_H
#define CPU_SIMD_EIGVALS_REAL_H

#include <float.h>

#include "solver.h"

/* A matrix is scaled so that its largest entry is near WORKING_SIZE. That is as high as lets a sweep square
 * its entries, which leaves the most room below for the small ones. */
#if REAL_BITS == 32
typedef float scalar;
typedef int32_t whole;
#define EPSILON FLT_EPSILON
#define SMALLEST FLT_MIN
#define LARGEST FLT_MAX
#define FRACTION_BITS 23
#define WORKING_SIZE 0x1p50F
#define OF_PRECISION(name) name##_f32
#else
typedef double scalar;
typedef int64_t whole;
#define EPSILON DBL_EPSILON
#define SMALLEST DBL_MIN
#define LARGEST DBL_MAX
#define FRACTION_BITS 52
#define WORKING_SIZE 0x1p470
#define OF_PRECISION(name) name##_f64
#endif

/* A mask is all ones or zeros in each lane, or holds a small integer there. WHERE makes one of a comparison.
 */
#if IN_LANES
typedef VECTOR_OF(scalar, VECTOR_BYTES) real;
typedef VECTOR_OF(whole, VECTOR_BYTES) mask;
#define WHERE(comparison) (comparison)
#define LANE(value, lane) (value)[lane]
#define PICK SELECT
#define bits_of(value) ((mask)(value))
#define from_bits(bits) ((real)(bits))
#define madd OF_PRECISION(madd)
#define root OF_PRECISION(sqrt)
#define larger OF_PRECISION(max)
#define smaller OF_PRECISION(min)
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
#define root sqrt
#define any(lanes) ((lanes) != 0)

ALWAYS_INLINE real larger(real a, real b) {
    return a > b ? a : b;
}

ALWAYS_INLINE real smaller(real a, real b) {
    return a < b ? a : b;
}
#endif

enum { LANES = IN_LANES ? VECTOR_BYTES / sizeof(scalar) : 1 };

#define REAL(value) SPLAT(real, (scalar)(value))
#define EACH(value) SPLAT(mask, (whole)(value))
#define ZERO ((real){0})

/* `a` in those lanes, and zero in the others. */
ALWAYS_INLINE real only(mask lanes, real a) {
    return PICK(lanes, a, ZERO);
}

ALWAYS_INLINE real magnitude(real a) {
#if IN_LANES
    return from_bits(bits_of(a) & ~bits_of(REAL(-0.0)));
#else
    return fabs(a);
#endif
}

/* `a` with the sign of `b`. A comparison decides, since the sign of a zero can depend on the neighbours. */
ALWAYS_INLINE real signed_like(real a, real b) {
    return PICK(b < ZERO, -a, a);
}

/* The power of two at or below a > 0, within the range where its reciprocal is normal too. */
ALWAYS_INLINE real power_of_two(real a) {
    real clamped = smaller(larger(a, REAL(SMALLEST)), REAL(1 / SMALLEST));
    return from_bits(bits_of(REAL(INFINITY)) & bits_of(clamped));
}

ALWAYS_INLINE real reciprocal_of_power(real power) {
    return from_bits(bits_of(REAL(1)) - bits_of(power) + bits_of(REAL(1)));
}

typedef struct pair {
    real re, im;
} pair;

ALWAYS_INLINE pair conjugate(pair a) {
    return (pair){a.re, -a.im};
}

ALWAYS_INLINE pair negated(pair a) {
    return (pair){-a.re, -a.im};
}

ALWAYS_INLINE pair minus(pair a, pair b) {
    return (pair){a.re - b.re, a.im - b.im};
}

ALWAYS_INLINE pair scaled(pair a, real factor) {
    return (pair){a.re * factor, a.im * factor};
}

ALWAYS_INLINE pair product(pair a, pair b) {
    return (pair){madd(a.re, b.re, -(a.im * b.im)), madd(a.re, b.im, a.im * b.re)};
}

/* a b + c. */
ALWAYS_INLINE pair product_plus(pair a, pair b, pair c) {
    return (pair){madd(a.re, b.re, madd(-a.im, b.im, c.re)), madd(a.re, b.im, madd(a.im, b.re, c.im))};
}

ALWAYS_INLINE pair choose(mask lanes, pair yes, pair no) {
    return (pair){PICK(lanes, yes.re, no.re), PICK(lanes, yes.im, no.im)};
}

/* |re| + |im|: within a factor of sqrt(2) of the modulus, and it cannot underflow. */
ALWAYS_INLINE real size_of(pair a) {
    return magnitude(a.re) + magnitude(a.im);
}

ALWAYS_INLINE real plus_square(real sum, pair x, int64_t parts) {
    if (parts == 2)
        sum = madd(x.im, x.im, sum);
    return madd(x.re, x.re, sum);
}

/* Row-major. A complex entry is two reals. `parts` is always a constant, so its tests cost nothing. */
typedef struct matrix {
    real *entries;
    int64_t n, pitch, parts;
} matrix;

ALWAYS_INLINE real *at(matrix h, int64_t row, int64_t column) {
    return h.entries + (row * h.pitch + column) * h.parts;
}

ALWAYS_INLINE pair entry(matrix h, int64_t row, int64_t column) {
    return (pair){at(h, row, column)[0], h.parts == 2 ? at(h, row, column)[1] : ZERO};
}

ALWAYS_INLINE void set_entry(matrix h, int64_t row, int64_t column, pair value) {
    at(h, row, column)[0] = value.re;
    if (h.parts == 2)
        at(h, row, column)[1] = value.im;
}

ALWAYS_INLINE real size_at(matrix h, int64_t row, int64_t column) {
    return h.parts == 2 ? size_of(entry(h, row, column)) : magnitude(*at(h, row, column));
}

#endif
