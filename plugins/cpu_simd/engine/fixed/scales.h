/* The scales of LANES32 lines at once, and rounding by them. A line is one chunk of a row of A or of a column
 * of B, after its balance. */
#ifndef CPU_SIMD_FIXED_SCALES_H
#define CPU_SIMD_FIXED_SCALES_H

#include <float.h>

#include "../vec_transpose.h"
#include "fixed.h"

/* Rounding adds at most sqrt(MAX_CHUNK_DEPTH) / 2 to a norm, which then is still under 2^15.5. */
#define MAX_FIXED_NORM 46300.0F
#define MAX_FIXED_ELEMENT 32760.0F

/* A sum of squares starts from this, so that it is never subnormal. Those are slow. */
#define SQUARES_START 0x1p-120F

typedef struct lane_totals {
    vf32 sum, max;
} lane_totals;

/* Lane i gets the sum and the maximum of the lanes of vectors[i]. The vectors are overwritten. */
ALWAYS_INLINE lane_totals fold_each(vu8 vectors[LANES32]) {
    transpose_square(vectors, sizeof(float));
    lane_totals totals = {.sum = (vf32)vectors[0], .max = (vf32)vectors[0]};
    UNROLLED for (int i = 1; i < LANES32; i++) {
        totals.sum += (vf32)vectors[i];
        totals.max = max_f32(totals.max, (vf32)vectors[i]);
    }
    return totals;
}

/* Lines of f32, with a row of `elements` for each. */
typedef struct balanced_lines {
    tile elements;
    row_view factors;
    int64_t lines, depth;
} balanced_lines;

/* For a line whose squares leave the range of f32. */
static inline float scale_in_f64(const balanced_lines *source, int64_t line) {
    const float *factors = (const float *)from_row(source->factors, line).data;
    double squares = 0;
#pragma omp simd reduction(+ : squares)
    for (int64_t k = 0; k < source->depth; k++) {
        double value = *(const float *)tile_from(source->elements, line, k).data * factors[k];
        squares += value * value;
    }

    if (!isfinite(squares))
        return NAN;
    return squares == 0 ? 0 : (float)fmax(sqrt(squares) / MAX_FIXED_ELEMENT, FLT_MIN);
}

/* `squares` has each line's sum of squares, and as its maximum a bound on any one square. */
ALWAYS_INLINE vf32 scales_of(const balanced_lines *source, lane_totals squares) {
    const float least = SQUARES_START * 0x1p30F;
    vf32 scales = sqrt_f32(max_f32(squares.sum * (1 / (MAX_FIXED_NORM * MAX_FIXED_NORM)),
                                   squares.max * (1 / (MAX_FIXED_ELEMENT * MAX_FIXED_ELEMENT))));

    vi32 is_in_range = (squares.sum >= least) & (squares.sum <= FLT_MAX);
    if (any_bit((vu8)~is_in_range))
        for (int64_t line = 0; line < LANES32; line++)
            if (!is_in_range[line])
                scales[line] = line < source->lines ? scale_in_f64(source, line) : 0;
    return scales;
}

ALWAYS_INLINE vf32 inverse_scales(vf32 scales) {
    return 1 / max_f32(scales, SPLAT(vf32, FLT_MIN));
}

/* Rounds both times `inverse`, into the low and the high half of each lane. */
ALWAYS_INLINE vu8 round_to_pairs(vf32 first, vf32 second, vf32 inverse) {
    vu32 low = (vu32)madd_f32(first, inverse, SPLAT(vf32, ROUND_MAGIC_F32));
    vu32 high = (vu32)madd_f32(second, inverse, SPLAT(vf32, ROUND_MAGIC_F32));
    return (vu8)((low & UINT16_MAX) | high << 16);
}

#endif
