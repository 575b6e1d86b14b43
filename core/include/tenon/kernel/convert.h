/* Conversions to and from f16 and bf16, and reading any real element. Every conversion rounds once, to
 * nearest with ties to even, and keeps subnormals. For C, C++ and CUDA. */
#ifndef TENON_KERNEL_CONVERT_H
#define TENON_KERNEL_CONVERT_H

#include <math.h>
#include <string.h>

#include <tenon/types.h>

TN_INLINE uint32_t tn_f32_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

TN_INLINE float tn_f32_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

TN_INLINE uint64_t tn_f64_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

TN_INLINE double tn_f64_from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

TN_INLINE float tn_bf16_to_f32(uint16_t half) {
    return tn_f32_from_bits((uint32_t)half << 16);
}

/* A NaN stays a NaN, and becomes quiet. Adding 0x7fff and the lowest kept bit rounds to nearest, with ties to
 * even. */
TN_INLINE uint16_t tn_f32_to_bf16(float value) {
    uint32_t bits = tn_f32_bits(value);
    if ((bits & 0x7fffffff) > 0x7f800000)
        return (uint16_t)(bits >> 16 | 0x40);
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

/* A subnormal is a multiple of 2^-24. Otherwise the exponent's bias grows by 127 - 15, or by twice that for
 * infinity and NaN. */
TN_INLINE float tn_f16_to_f32(uint16_t half) {
    uint32_t sign = (uint32_t)(half & 0x8000) << 16, magnitude = half & 0x7fffU;
    if (magnitude < 0x400)
        return tn_f32_from_bits(sign | tn_f32_bits((float)magnitude * 0x1p-24F));
    uint32_t bias = magnitude >= 0x7c00 ? 0x70000000 : 0x38000000;
    return tn_f32_from_bits(sign | ((magnitude << 13) + bias));
}

/* The cases, by magnitude: NaN, 2^16 or more, below the smallest normal f16 (2^-14), and normal. */
TN_INLINE uint16_t tn_f32_to_f16(float value) {
    uint32_t bits = tn_f32_bits(value), sign = bits >> 16 & 0x8000, magnitude = bits & 0x7fffffff;
    if (magnitude > 0x7f800000)
        return (uint16_t)(sign | 0x7e00);
    if (magnitude >= 0x47800000)
        return (uint16_t)(sign | 0x7c00);
    /* Floats next to 0.5 are 2^-24 apart, as f16 subnormals are, so the addition does the rounding. */
    if (magnitude < 0x38800000)
        return (uint16_t)(sign | (tn_f32_bits(tn_f32_from_bits(magnitude) + 0.5F) - 0x3f000000));
    return (uint16_t)(sign | (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13);
}

/* "Odd" rounding truncates, and sets the last bit if anything was lost. Rounding that result to a format at
 * least two bits narrower equals rounding the original once. */
TN_INLINE float tn_f64_to_f32_odd(double value) {
    float nearest = (float)value;
    if (!((double)nearest < value || (double)nearest > value))
        return nearest;
    uint32_t overshot = fabs((double)nearest) > fabs(value);
    return tn_f32_from_bits((tn_f32_bits(nearest) - overshot) | 1);
}

TN_INLINE double tn_u64_to_f64_odd(uint64_t value) {
    uint64_t sticky = 0;
    double scale = 1;
    for (; value >> 53; value >>= 1) {
        sticky |= value & 1;
        scale *= 2;
    }
    return (double)(value | sticky) * scale;
}

TN_INLINE double tn_i64_to_f64_odd(int64_t value) {
    return value < 0 ? -tn_u64_to_f64_odd(0 - (uint64_t)value) : tn_u64_to_f64_odd((uint64_t)value);
}

TN_INLINE uint16_t tn_f64_to_f16(double value) {
    return tn_f32_to_f16(tn_f64_to_f32_odd(value));
}

TN_INLINE uint16_t tn_f64_to_bf16(double value) {
    return tn_f32_to_bf16(tn_f64_to_f32_odd(value));
}

/* One element of a float dtype. */
TN_INLINE double tn_load_float(const void *element, tn_dtype dtype) {
    switch (dtype) {
    case TN_F16:
        return tn_f16_to_f32(*(const uint16_t *)element);
    case TN_BF16:
        return tn_bf16_to_f32(*(const uint16_t *)element);
    case TN_F32:
        return *(const float *)element;
    default:
        return *(const double *)element;
    }
}

TN_INLINE void tn_store_float(void *element, tn_dtype dtype, double value) {
    switch (dtype) {
    case TN_F16:
        *(uint16_t *)element = tn_f64_to_f16(value);
        break;
    case TN_BF16:
        *(uint16_t *)element = tn_f64_to_bf16(value);
        break;
    case TN_F32:
        *(float *)element = (float)value;
        break;
    default:
        *(double *)element = value;
    }
}

/* The value of a float dtype that is nearest to `value`. */
TN_INLINE double tn_round_float(double value, tn_dtype dtype) {
    switch (dtype) {
    case TN_F16:
        return tn_f16_to_f32(tn_f64_to_f16(value));
    case TN_BF16:
        return tn_bf16_to_f32(tn_f64_to_bf16(value));
    case TN_F32: {
        volatile float rounded = (float)value; /* gcc 12 at -O2 can drop the rounding from a pair of these. */
        return rounded;
    }
    default:
        return value;
    }
}

/* One element of an integer dtype, or of bool. */
TN_INLINE int64_t tn_load_integer(const void *element, tn_dtype dtype) {
    switch (dtype) {
    case TN_BOOL:
        return *(const uint8_t *)element != 0;
    case TN_I8:
        return *(const int8_t *)element;
    case TN_U8:
        return *(const uint8_t *)element;
    case TN_I16:
        return *(const int16_t *)element;
    case TN_U16:
        return *(const uint16_t *)element;
    case TN_I32:
        return *(const int32_t *)element;
    default:
        return *(const int64_t *)element;
    }
}

/* Keeps the low bits. */
TN_INLINE void tn_store_integer(void *element, tn_dtype dtype, int64_t value) {
    switch (tn_dtype_size(dtype)) {
    case 1:
        *(uint8_t *)element = (uint8_t)value;
        break;
    case 2:
        *(uint16_t *)element = (uint16_t)value;
        break;
    case 4:
        *(uint32_t *)element = (uint32_t)value;
        break;
    default:
        *(int64_t *)element = value;
    }
}

TN_INLINE int64_t tn_integer_max(tn_dtype dtype) {
    return INT64_MAX >> (64 - 8 * tn_dtype_size(dtype) - tn_dtype_is_unsigned(dtype));
}

TN_INLINE int64_t tn_integer_min(tn_dtype dtype) {
    return tn_dtype_is_unsigned(dtype) ? 0 : -tn_integer_max(dtype) - 1;
}

/* Truncates toward zero into an integer dtype's range. NaN gives 0. */
TN_INLINE int64_t tn_saturate(double value, tn_dtype dtype) {
    if (value >= (double)tn_integer_max(dtype))
        return tn_integer_max(dtype);
    if (value <= (double)tn_integer_min(dtype))
        return tn_integer_min(dtype);
    return isnan(value) ? 0 : (int64_t)value;
}

/* The cast operator on one element. Neither dtype is complex. */
TN_INLINE void tn_cast_element(void *to, tn_dtype to_dtype, const void *from, tn_dtype from_dtype) {
    int is_float = tn_dtype_is_float(from_dtype);
    double real = is_float ? tn_load_float(from, from_dtype) : 0;
    int64_t whole = is_float ? 0 : tn_load_integer(from, from_dtype);
    if (to_dtype == TN_BOOL)
        tn_store_integer(to, to_dtype, real != 0 || whole != 0);
    else if (!tn_dtype_is_float(to_dtype))
        tn_store_integer(to, to_dtype, is_float ? tn_saturate(real, to_dtype) : whole);
    else if (is_float)
        tn_store_float(to, to_dtype, real);
    else
        tn_store_float(to, to_dtype, to_dtype == TN_F64 ? (double)whole : tn_i64_to_f64_odd(whole));
}

#endif
