/* From accumulated sums to means. A sum may overflow although its mean fits the dtype. A second pass over the
 * same terms, as a SCALED_SUM, then recovers what the plain sum lost. */
#ifndef CPU_SIMD_REDUCE_MEAN_H
#define CPU_SIMD_REDUCE_MEAN_H

#include "../../engine/reduce/lanes.h"

/* A sum of this many 32-bit numbers still fits 64 bits. */
#define MAX_INTEGER_TERMS (INT64_C(1) << 32)

/* x * 0 is NaN for an infinity or a NaN. */
ALWAYS_INLINE vu8 finite_lanes(reduce_op kind, vu8 sums) {
    if (kind.dtype == TN_F64)
        return (vu8)((vf64)sums * 0 == 0);
    return (vu8)((vf32)sums * 0 == 0);
}

/* An integer sum wraps without a trace, so it may always have overflowed. */
static inline bool sums_may_have_overflowed(reduce_op kind, const char *acc, int64_t bytes) {
    if (tn_dtype_is_integer(kind.dtype))
        return true;

    vu8 not_finite = {0};
    for (int64_t done = 0; done < bytes; done += VECTOR_BYTES)
        not_finite |= ~finite_lanes(kind, load(acc + done));
    return any_bit(not_finite);
}

ALWAYS_INLINE vu8 divided(reduce_op kind, vu8 sums, double divisor) {
    if (kind.dtype == TN_F64)
        return (vu8)((vf64)sums / divisor);
    return (vu8)((vf32)sums / (float)divisor);
}

static inline void divide_float_sums(reduce_op kind, char *acc, const char *scaled_acc, int64_t bytes,
                                     int64_t terms) {
    for (int64_t done = 0; done < bytes; done += VECTOR_BYTES) {
        vu8 sums = load(acc + done);
        vu8 means = divided(kind, sums, (double)terms);
        if (scaled_acc) {
            vu8 from_scaled = divided(kind, load(scaled_acc + done), ldexp((double)terms, -SUM_SCALE_BITS));
            means = SELECT(finite_lanes(kind, sums), means, from_scaled);
        }
        store(acc + done, means);
    }
}

/* The exact sum is 2^32 times the sum of the terms' high halves, plus the sum of their low halves. The low
 * halves' sum fits 64 bits, so it can be recovered from the wrapped sum. */
static inline __int128 unwrapped_sum(int64_t wrapped, int64_t high_halves) {
    uint64_t low_halves = (uint64_t)wrapped - ((uint64_t)high_halves << 32);
    return (__int128)high_halves * (INT64_C(1) << 32) + low_halves;
}

static inline void divide_integer_sums(int64_t *sums, const int64_t *high_halves, int64_t count,
                                       int64_t terms) {
    for (int64_t i = 0; i < count; i++) {
        __int128 sum = high_halves ? unwrapped_sum(sums[i], high_halves[i]) : sums[i];
        bool has_wrapped = sum != sums[i];
        sums[i] = has_wrapped ? (int64_t)(sum / terms) : sums[i] / terms;
    }
}

/* Replaces the sums in `acc` with means. `scaled_acc` may be NULL if no sum has overflowed. */
static inline void divide_sums(reduce_op kind, char *acc, const char *scaled_acc, int64_t bytes,
                               int64_t terms) {
    if (tn_dtype_is_float(kind.dtype))
        divide_float_sums(kind, acc, scaled_acc, bytes, terms);
    else if (terms > 0)
        divide_integer_sums((int64_t *)acc, (const int64_t *)scaled_acc, bytes / (int64_t)sizeof(int64_t),
                            terms);
}

#endif
