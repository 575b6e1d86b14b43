/* The types of code that is written once for f32 and f64. The build defines REAL_BITS for a file NAME_real.c.
 */
#ifndef CPU_SIMD_REAL_H
#define CPU_SIMD_REAL_H

#include <float.h>

#include "vec.h"

#if REAL_BITS == 32
typedef float real;
typedef vf32 vreal;
typedef vi32 vmask;
typedef vu32 vbits;
#define BY_PRECISION(for_f32, for_f64) for_f32
#define OF_PRECISION(name) name##_f32
#define PER_REAL(name) PER_ISA(name##_f32)
#else
typedef double real;
typedef vf64 vreal;
typedef vi64 vmask;
typedef vu64 vbits;
#define BY_PRECISION(for_f32, for_f64) for_f64
#define OF_PRECISION(name) name##_f64
#define PER_REAL(name) PER_ISA(name##_f64)
#endif

#define REAL_DTYPE BY_PRECISION(TN_F32, TN_F64)
#define REAL_MIN BY_PRECISION(FLT_MIN, DBL_MIN)
#define REAL_MAX BY_PRECISION(FLT_MAX, DBL_MAX)

enum {
    REAL_SIZE = REAL_BITS / 8,
    LANES = VECTOR_BYTES / REAL_SIZE,
    FRACTION_BITS = BY_PRECISION(23, 52),
    EXPONENT_BIAS = BY_PRECISION(127, 1023)
};

/* As in vec.h: the last two give their second operand where either is NaN. */
#define madd OF_PRECISION(madd)
#define root OF_PRECISION(sqrt)
#define larger OF_PRECISION(max)
#define smaller OF_PRECISION(min)

ALWAYS_INLINE vreal all(double value) {
    return SPLAT(vreal, (real)value);
}

ALWAYS_INLINE vreal load_real(const char *source) {
    return (vreal)load(source);
}

ALWAYS_INLINE void store_real(char *target, vreal value) {
    store(target, (vu8)value);
}

/* The first `count` lanes, which may be all. Those after them load as zeros. */
ALWAYS_INLINE vreal load_lanes(const char *source, int64_t count) {
    return (vreal)(count >= LANES ? load(source) : load_words(source, count * REAL_SIZE));
}

ALWAYS_INLINE void store_lanes(char *target, vreal value, int64_t count) {
    if (count >= LANES)
        store(target, (vu8)value);
    else
        store_words(target, (vu8)value, count * REAL_SIZE);
}

ALWAYS_INLINE vmask first_lanes(int64_t count) {
    return (vmask)(LANE_NUMBERS(vi32) < (int32_t)(count * REAL_SIZE / 4));
}

/* Zero where the mask is not set. */
ALWAYS_INLINE vreal only_where(vmask mask, vreal x) {
    return (vreal)((vmask)x & mask);
}

ALWAYS_INLINE vbits sign_bit(vreal x) {
    return (vbits)x & (vbits)all(-0.0);
}

ALWAYS_INLINE vreal magnitude(vreal x) {
    return (vreal)((vbits)x & ~(vbits)all(-0.0));
}

/* Negates the lanes where `sign` has the sign bit. */
ALWAYS_INLINE vreal with_sign(vreal x, vbits sign) {
    return (vreal)((vbits)x ^ sign);
}

/* NaN stays. */
ALWAYS_INLINE vreal clamped(vreal x, double low, double high) {
    return smaller(all(high), larger(all(low), x));
}

#endif
