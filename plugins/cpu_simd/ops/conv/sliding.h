/* The microkernel of depthwise conv on f32 or on bytes. A channel is in each lane, and a tile is
 * SLIDING_PIXELS neighbouring pixels of one row of y:
 *
 *   for each vector of channels
 *     for each line: a run of taps along one row of the kernel
 *       load the line's weights
 *       for each pixel of x that the tile covers: load it once, and add it to every window that holds it
 *
 * Each window still adds its taps in order. Sums of bytes are exact in f32, for up to K_BLOCK taps. */
#ifndef CPU_SIMD_CONV_SLIDING_H
#define CPU_SIMD_CONV_SLIDING_H

#include "../../engine/gemm/kernel.h"
#include "../../engine/vec_bytes.h"

/* The sides of most images are multiples of 7. */
enum { SLIDING_PIXELS = 7 };

typedef struct tap_line {
    int64_t x, weights; /* In bytes: the offsets of the line's first pixel and first tap. */
    uint32_t inside;    /* A bit for each pixel that the tile covers, and that lies in x. */
} tap_line;

typedef struct sliding_args {
    uintptr_t x; /* The lines' offsets count from here, which may be outside x. */
    int64_t pixel_stride;
    const tap_line *lines, *lines_end;
    b_view weights; /* In f32, with a column for each channel. */
    int64_t channels;
    row_view acc; /* For a whole tile and whole vectors. It gets f32, or for bytes i32. */

    /* For bytes. */
    byte_reader reader;
    const uint32_t *w_zeros;
} sliding_args;

typedef struct sliding_kernel {
    int64_t taps, stride; /* Of a line, and from one window to the next, in pixels of `pixel_stride`. */
    void (*on_f32)(const sliding_args *args);
    void (*on_bytes)(const sliding_args *args);
} sliding_kernel;

/* For a window's width. With no closer match, each tap is a line, and the pixels are a window's stride apart.
 */
#define sliding_kernel_for PER_ISA(sliding_kernel_for)
const sliding_kernel *sliding_kernel_for(int64_t taps, int64_t stride, int64_t dilation);

#endif
