/* Complex transforms with a line in each lane, and moving lines into the lanes and back. */
#ifndef CPU_SIMD_FFT_LANES_H
#define CPU_SIMD_FFT_LANES_H

#include "../../engine/real.h"
#include "fft.h"

typedef struct vcomplex {
    vreal re, im;
} vcomplex;

/* As a tensor holds it. */
typedef struct scomplex {
    real re, im;
} scomplex;

static inline const scomplex *table_at(const fft_plan *plan, int64_t start) {
    return (const scomplex *)plan->tables + start;
}

ALWAYS_INLINE vcomplex lanes_product(vcomplex a, vcomplex b) {
    return (vcomplex){madd(a.re, b.re, -(a.im * b.im)), madd(a.re, b.im, a.im * b.re)};
}

ALWAYS_INLINE vcomplex in_all_lanes(scomplex a) {
    return (vcomplex){SPLAT(vreal, a.re), SPLAT(vreal, a.im)};
}

/* `lane_twiddles` is NULL for a whole transform. Otherwise the passes go on from earlier ones, and it has
 * their twiddles, those of the first pass included. */
#define transform_lanes PER_REAL(transform_lanes)
void transform_lanes(const fft_plan *plan, const fft_passes *passes, const vcomplex *lane_twiddles,
                     vcomplex *spectrum, const vcomplex *signal);

/* What a line's elements are, and so how they fill complex numbers. */
typedef enum element_form { COMPLEX_ELEMENTS, REAL_PAIRS, REAL_PARTS } element_form;

/* Each row of the tile is a line. */
typedef struct fft_lines {
    tile elements;
    int64_t count, length;
    element_form form;
} fft_lines;

/* `lanes` is LANES where the values are vcomplex, and 1 where they are scomplex. Loading zeroes the first
 * `room` complex numbers where the lines do not fill them. */
#define load_lines PER_REAL(load_lines)
void load_lines(void *values, int64_t lanes, int64_t room, fft_lines lines);
#define store_lines PER_REAL(store_lines)
void store_lines(const void *values, int64_t lanes, fft_lines lines);

#endif
