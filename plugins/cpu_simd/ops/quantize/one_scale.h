/* Quantising a row by one scale and zero point. */
#ifndef CPU_SIMD_QUANTIZE_ONE_SCALE_H
#define CPU_SIMD_QUANTIZE_ONE_SCALE_H

#include "../../engine/map.h"
#include "../../engine/vec_convert.h"

ALWAYS_INLINE vf32 saturated(vf32 steps, vf32 lowest) {
    steps = (vf32)((vi32)steps & (steps == steps)); /* NaN becomes 0. */
    return min_f32(max_f32(steps, lowest), lowest + 255);
}

/* A scale and a zero point that are the same along a row. */
typedef struct one_scale {
    float scale, lowest;
    float reciprocal; /* NaN where it would not be accurate. */
    uint32_t zero_point;
} one_scale;

static inline one_scale one_scale_of(float scale, int64_t zero_point, tn_dtype stored) {
    bool has_reciprocal = fabsf(scale) > 0x1p-100F && fabsf(scale) < 0x1p100F;
    return (one_scale){.scale = scale,
                       .lowest = (float)(tn_integer_min(stored) - zero_point),
                       .reciprocal = has_reciprocal ? 1 / scale : NAN,
                       .zero_point = (uint32_t)zero_point};
}

/* Within the range of a byte, the product with the reciprocal is less than 2^-14 from the quotient. So the
 * two round alike unless it is that near a tie, and only then, or for a NaN, is there a division. */
ALWAYS_INLINE vu8 quantize_by(const char *x, tn_dtype x_dtype, const one_scale *by) {
    const vf32 lowest = SPLAT(vf32, by->lowest);
    vf32 values[4];
    vu32 parts[4], distances = {0};
    UNROLLED for (int64_t i = 0; i < 4; i++) {
        values[i] = load_any_as_f32(x + i * LANES32 * tn_dtype_size(x_dtype), x_dtype);
        vf32 steps = min_f32(lowest + 255, max_f32(lowest, values[i] * by->reciprocal));
        parts[i] = round_to_low_bits(steps);
        vu32 distance = (vu32)(steps - ((vf32)parts[i] - 0x1.8p23F)) & INT32_MAX;
        distances |= tn_f32_bits(0.5F - 0x1p-14F) - distance;
    }
    if (__builtin_expect(any_bit((vu8)(distances & 0x80000000)), 0)) {
        UNROLLED for (int64_t i = 0; i < 4; i++) {
            parts[i] = round_to_low_bits(saturated(values[i] / by->scale, lowest));
        }
    }
    return narrow_to_8(parts) + (uint8_t)by->zero_point;
}

#endif
