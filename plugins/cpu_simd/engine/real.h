/* Types and vector operations for code that is written once for f32 and f64. REAL_BITS chooses the precision:
 * the build defines it as 32 and then as 64 for a file NAME_real.c. */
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
    FRACTION_BITS = BY_PRECISION(F32_FRACTION_BITS, F64_FRACTION_BITS),
    EXPONENT_BIAS = BY_PRECISION(F32_EXPONENT_BIAS, F64_EXPONENT_BIAS)
};

/* vec.h's operations at this precision. vmax and vmin return their second operand if either is NaN. */
#define madd OF_PRECISION(madd)
#define vsqrt OF_PRECISION(sqrt)
#define vmax OF_PRECISION(max)
#define vmin OF_PRECISION(min)

/* Broadcasts a value to all lanes. */
ALWAYS_INLINE vreal vsplat(double value) {
    return SPLAT(vreal, (real)value);
}

ALWAYS_INLINE vreal load_real(const char *source) {
    return (vreal)load(source);
}

ALWAYS_INLINE void store_real(char *target, vreal value) {
    store(target, (vu8)value);
}

/* A masked load and store of the first `count` lanes, or of all if `count` is larger. Other lanes load as
 * 0. */
ALWAYS_INLINE vreal load_lanes(const char *source, int64_t count) {
    return (vreal)(count >= LANES ? load(source) : load_words(source, count * REAL_SIZE));
}

ALWAYS_INLINE void store_lanes(char *target, vreal value, int64_t count) {
    if (count >= LANES)
        store(target, (vu8)value);
    else
        store_words(target, (vu8)value, count * REAL_SIZE);
}

/* The tail mask: set in the first `count` lanes. */
ALWAYS_INLINE vmask first_lanes(int64_t count) {
    return (vmask)(LANE_NUMBERS(vi32) < (int32_t)(count * REAL_SIZE / 4));
}

/* x where the mask is set, and 0 elsewhere. */
ALWAYS_INLINE vreal only_where(vmask mask, vreal x) {
    return (vreal)((vmask)x & mask);
}

ALWAYS_INLINE vbits sign_bit(vreal x) {
    return (vbits)x & (vbits)vsplat(-0.0);
}

ALWAYS_INLINE vreal vabs(vreal x) {
    return (vreal)((vbits)x & ~(vbits)vsplat(-0.0));
}

/* Negates the lanes where `sign` has the sign bit. */
ALWAYS_INLINE vreal xor_sign(vreal x, vbits sign) {
    return (vreal)((vbits)x ^ sign);
}

/* NaN passes through. */
ALWAYS_INLINE vreal vclamp(vreal x, double low, double high) {
    return vmin(vsplat(high), vmax(vsplat(low), x));
}

#endif
