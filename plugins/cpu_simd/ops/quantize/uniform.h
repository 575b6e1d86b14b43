/* Quantisation of a row whose elements share a scale and a zero point:
 *
 *     y = saturate(round(x / scale) + zero_point)
 *
 * x / scale is called the steps. */
#ifndef CPU_SIMD_QUANTIZE_UNIFORM_H
#define CPU_SIMD_QUANTIZE_UNIFORM_H

#include "../../engine/map.h"
#include "../../engine/vec_convert.h"

/* Clamps to the steps that a byte can hold. */
ALWAYS_INLINE vf32 saturate(vf32 steps, vf32 min_steps) {
    steps = (vf32)((vi32)steps & (steps == steps)); /* NaN becomes 0. */
    return min_f32(max_f32(steps, min_steps), min_steps + UINT8_MAX);
}

typedef struct quant_params {
    float scale;
    float min_steps;  /* The steps of the stored dtype's lowest value. */
    float reciprocal; /* 1 / scale, or NaN for an extreme scale, which forces the division. */
    uint32_t zero_point;
} quant_params;

static inline quant_params quant_params_of(float scale, int64_t zero_point, tn_dtype stored) {
    bool has_reciprocal = fabsf(scale) > 0x1p-100F && fabsf(scale) < 0x1p100F;
    return (quant_params){.scale = scale,
                          .min_steps = (float)(tn_integer_min(stored) - zero_point),
                          .reciprocal = has_reciprocal ? 1 / scale : NAN,
                          .zero_point = (uint32_t)zero_point};
}

/* Multiplies by the reciprocal instead of dividing. Within a byte's range, the product is less than 2^-14
 * from the quotient. So both round alike unless the product is that near a tie, and only then, or for a NaN,
 * is there a division. */
ALWAYS_INLINE vu8 quantize_uniform(const char *x, tn_dtype x_dtype, const quant_params *params) {
    const vf32 min_steps = SPLAT(vf32, params->min_steps);
    vf32 values[4];
    vu32 parts[4], near_tie = {0};
    UNROLLED for (int64_t i = 0; i < 4; i++) {
        values[i] = load_any_as_f32(x + i * LANES32 * tn_dtype_size(x_dtype), x_dtype);
        vf32 steps = min_f32(min_steps + UINT8_MAX, max_f32(min_steps, values[i] * params->reciprocal));
        parts[i] = round_to_low_bits(steps);

        /* The distance to the nearest integer, as bits. Near a tie, the subtraction sets the sign bit. */
        vu32 distance = (vu32)(steps - ((vf32)parts[i] - ROUND_MAGIC_F32)) & INT32_MAX;
        near_tie |= tn_f32_bits(0.5F - 0x1p-14F) - distance;
    }

    if (__builtin_expect(any_bit((vu8)(near_tie & 1U << 31)), 0)) {
        UNROLLED for (int64_t i = 0; i < 4; i++) {
            parts[i] = round_to_low_bits(saturate(values[i] / params->scale, min_steps));
        }
    }
    return narrow_to_8(parts) + (uint8_t)params->zero_point;
}

#endif
