/* Complex FFTs with a line in each lane, and the transposes that move lines into the lanes and back. */
#ifndef CPU_SIMD_FFT_LANES_H
#define CPU_SIMD_FFT_LANES_H

#include "../../engine/real.h"
#include "fft.h"

/* A complex number in each lane, in split format. */
typedef struct vcomplex {
    vreal re, im;
} vcomplex;

/* A single complex number, interleaved as in a tensor. */
typedef struct scomplex {
    real re, im;
} scomplex;

static inline const scomplex *table_at(const fft_plan *plan, int64_t start) {
    return (const scomplex *)plan->tables + start;
}

ALWAYS_INLINE vcomplex vcomplex_mul(vcomplex a, vcomplex b) {
    return (vcomplex){madd(a.re, b.re, -(a.im * b.im)), madd(a.re, b.im, a.im * b.re)};
}

ALWAYS_INLINE vcomplex vcomplex_splat(scomplex a) {
    return (vcomplex){SPLAT(vreal, a.re), SPLAT(vreal, a.im)};
}

/* An out-of-place forward FFT. `lane_twiddles` is NULL for a whole transform. Otherwise `passes` continues a
 * transform that earlier passes began, and `lane_twiddles` has the twiddles of all its passes, the first
 * included. */
#define transform_lanes PER_REAL(transform_lanes)
void transform_lanes(const fft_plan *plan, const fft_passes *passes, const vcomplex *lane_twiddles,
                     vcomplex *spectrum, const vcomplex *signal);

/* How a line's elements fill complex numbers. */
typedef enum element_form {
    COMPLEX_ELEMENTS,
    REAL_PAIRS, /* Elements 2k and 2k + 1 are the two parts of number k. */
    REAL_PARTS  /* Element k is the real part of number k. */
} element_form;

/* Each row of the tile is a line. */
typedef struct fft_lines {
    tile elements;
    int64_t count, length;
    element_form form;
} fft_lines;

/* `lanes` is LANES if `values` are vcomplex, and 1 if they are scomplex. load_lines zero-pads to `room`
 * complex numbers. */
#define load_lines PER_REAL(load_lines)
void load_lines(void *values, int64_t lanes, int64_t room, fft_lines lines);
#define store_lines PER_REAL(store_lines)
void store_lines(const void *values, int64_t lanes, fft_lines lines);

#endif
