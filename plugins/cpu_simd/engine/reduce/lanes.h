/* The arithmetic of sums and maxima, on a vector of accumulators.
 *
 * Sums of f16 and bf16 accumulate in f32. A maximum compares keys: signed integers of the element's size that
 * are ordered like the values, with NaN on top and +0 above -0. */
#ifndef CPU_SIMD_REDUCE_LANES_H
#define CPU_SIMD_REDUCE_LANES_H

#include "../vec_convert.h"

/* WIDE_SUM and SCALED_SUM are for means, whose sums may overflow the dtype. */
typedef enum sum_form {
    ORDINARY_SUM,
    WIDE_SUM,  /* Of i32 terms, in i64. */
    SCALED_SUM /* Of each i64's high half, or of each float times 2^-SUM_SCALE_BITS. */
} sum_form;

enum { SUM_SCALE_BITS = 64 };

/* The reduction operator. Kernels pass it as a constant, so tests of its fields are compiled away. */
typedef struct reduce_op {
    tn_dtype dtype;
    bool is_maximum;
    sum_form sum;
} reduce_op;

ALWAYS_INLINE int64_t accumulator_size(reduce_op kind) {
    int64_t size = tn_dtype_size(kind.dtype);
    bool widens = kind.sum == WIDE_SUM || (!kind.is_maximum && size == 2);
    return widens ? 2 * size : size;
}

ALWAYS_INLINE int64_t accumulator_lanes(reduce_op kind) {
    return VECTOR_BYTES / accumulator_size(kind);
}

/* Broadcasts the low `size` bytes of `bits`. */
ALWAYS_INLINE vu8 splat_bits(uint64_t bits, int64_t size) {
    switch (size) {
    case 1:
        return SPLAT(vu8, (uint8_t)bits);
    case 2:
        return (vu8)SPLAT(vu16, (uint16_t)bits);
    case 4:
        return (vu8)SPLAT(vu32, (uint32_t)bits);
    default:
        return (vu8)SPLAT(vu64, bits);
    }
}

/* The identity of the reduction: zero for a sum, and the lowest key for a maximum. */
ALWAYS_INLINE vu8 identity_of(reduce_op kind) {
    int64_t size = accumulator_size(kind);
    return kind.is_maximum ? splat_bits(1ULL << (8 * size - 1), size) : (vu8){0};
}

/* Inverts the magnitude bits of negative floats, which orders all floats as signed integers. Applying it
 * twice restores the floats. */
ALWAYS_INLINE vu8 invert_negatives(vu8 bits, int64_t size) {
    if (size == 2)
        return bits ^ (vu8)((vu16)((vi16)bits >> 15) >> 1);
    if (size == 4)
        return bits ^ (vu8)((vu32)((vi32)bits >> 31) >> 1);
    return bits ^ (vu8)((vu64)((vi64)bits < 0) >> 1);
}

ALWAYS_INLINE vu8 add_to_lanes(vu8 lanes, int64_t amount, int64_t size) {
    if (size == 2)
        return (vu8)((vu16)lanes + (uint16_t)amount);
    if (size == 4)
        return (vu8)((vu32)lanes + (uint32_t)amount);
    return (vu8)((vu64)lanes + (uint64_t)amount);
}

/* The number of NaNs that have the sign bit. After invert_negatives they lie below -infinity, and subtracting
 * this count from every key wraps them to the top. */
ALWAYS_INLINE int64_t signed_nan_count(tn_dtype dtype) {
    switch (dtype) {
    case TN_F16:
        return (1 << F16_FRACTION_BITS) - 1;
    case TN_BF16:
        return (1 << BF16_FRACTION_BITS) - 1;
    case TN_F32:
        return (1 << F32_FRACTION_BITS) - 1;
    default:
        return (1LL << F64_FRACTION_BITS) - 1;
    }
}

/* Loads a sum's terms, widened or scaled: as many elements as a vector has accumulators. */
ALWAYS_INLINE vu8 load_terms(reduce_op kind, const void *source) {
    if (kind.sum == WIDE_SUM) {
        half_vi32 narrow;
        memcpy(&narrow, source, sizeof narrow);
        return (vu8) __builtin_convertvector(narrow, vi64);
    }

    vu8 terms = tn_dtype_size(kind.dtype) == 2 ? (vu8)load_as_f32(source, kind.dtype) : load(source);
    if (kind.sum == ORDINARY_SUM)
        return terms;

    if (kind.dtype == TN_I64)
        return (vu8)((vi64)terms >> 32);
    if (kind.dtype == TN_F64)
        return (vu8)((vf64)terms * ldexp(1, -SUM_SCALE_BITS));
    return (vu8)((vf32)terms * ldexpf(1, -SUM_SCALE_BITS));
}

/* From elements to a sum's terms or a maximum's keys. to_elements converts back. */
ALWAYS_INLINE vu8 to_accumulators(reduce_op kind, vu8 elements) {
    int64_t size = tn_dtype_size(kind.dtype);
    if (!kind.is_maximum)
        return load_terms(kind, &elements);
    if (tn_dtype_is_float(kind.dtype))
        return add_to_lanes(invert_negatives(elements, size), -signed_nan_count(kind.dtype), size);

    /* Flipping the top bit orders unsigned bytes as signed ones. */
    return kind.dtype == TN_U8 || kind.dtype == TN_BOOL ? elements ^ 0x80 : elements;
}

ALWAYS_INLINE vu8 to_elements(reduce_op kind, vu8 accumulators) {
    int64_t size = tn_dtype_size(kind.dtype);
    if (kind.sum == WIDE_SUM) {
        half_vi32 narrow = __builtin_convertvector((vi64)accumulators, half_vi32);
        memcpy(&accumulators, &narrow, sizeof narrow);
        return accumulators;
    }

    if (!kind.is_maximum)
        return size == 2 ? narrow_to_half((vf32)accumulators, (vf32)accumulators, kind.dtype) : accumulators;

    if (tn_dtype_is_float(kind.dtype))
        return invert_negatives(add_to_lanes(accumulators, signed_nan_count(kind.dtype), size), size);
    if (kind.dtype == TN_BOOL)
        return (vu8)(accumulators != 0x80) & 1;
    return to_accumulators(kind, accumulators); /* For integers, this is its own inverse. */
}

ALWAYS_INLINE vu8 load_accumulators(reduce_op kind, const char *source) {
    return kind.is_maximum ? to_accumulators(kind, load(source)) : load_terms(kind, source);
}

/* Loads `count` elements. The other lanes hold the identity. */
ALWAYS_INLINE vu8 load_accumulators_masked(reduce_op kind, const char *source, int64_t count) {
    int64_t size = tn_dtype_size(kind.dtype);
    int64_t bytes = count * size;
    vu8 lanes = to_accumulators(kind, size >= 4 ? load_words(source, bytes) : load_part(source, bytes));
    if (!kind.is_maximum)
        return lanes;
    return SELECT(LANE_NUMBERS(vi8) < (int8_t)bytes, lanes, identity_of(kind));
}

ALWAYS_INLINE vu8 max_keys(vu8 a, vu8 b, int64_t size) {
#define GREATER(type, name)                                                                                  \
    (vu8) IF_AVX2(X86(name)((native)a, (native)b), SELECT((type)a > (type)b, (type)a, (type)b))
    switch (size) {
    case 1:
        return GREATER(vi8, max_epi8);
    case 2:
        return GREATER(vi16, max_epi16);
    case 4:
        return GREATER(vi32, max_epi32);
    default:
#if VECTOR_BYTES == 64
        return GREATER(vi64, max_epi64);
#else
        return (vu8)SELECT((vi64)a > (vi64)b, (vi64)a, (vi64)b);
#endif
    }
#undef GREATER
}

/* a + b or max(a, b). Integer sums wrap. */
ALWAYS_INLINE vu8 combine(reduce_op kind, vu8 a, vu8 b) {
    if (kind.is_maximum)
        return max_keys(a, b, accumulator_size(kind));

    switch (kind.sum == WIDE_SUM ? TN_I64 : kind.dtype) {
    case TN_I32:
        return (vu8)((vu32)a + (vu32)b);
    case TN_I64:
        return (vu8)((vu64)a + (vu64)b);
    case TN_F64:
        return (vu8)((vf64)a + (vf64)b);
    default:
        return (vu8)((vf32)a + (vf32)b);
    }
}

#endif
