/* The f32 kernel of a conv that reads its patches where they lie in x. It takes the same steps as the
 * product's tiles, in the same order, and so gives the same bits for finite weights. */
#ifndef CPU_SIMD_OPS_CONV_IGEMM_MICROKERNEL_H
#define CPU_SIMD_OPS_CONV_IGEMM_MICROKERNEL_H

#include "../../engine/gemm/microkernel.h"

/* A set of a kernel's taps, with a bit for each in row-major order. */
typedef uint64_t tap_set;
enum { MAX_TAPS_IN_SET = 64 };

/* Steps of a patch that are contiguous in x. `tap` is the one that they start in. */
typedef struct segment {
    int64_t offset, steps;
    tap_set tap;
} segment;

/* One tile's work on at most one block of steps. */
typedef struct pixel_tile {
    /* For the window of each row: its place, which may be outside x, and its taps that lie in x. */
    const uintptr_t *starts;
    const tap_set *taps;
    const segment *segments, *segments_end;
    const char *b;
    int64_t b_stride;
    row_view sums;
    int64_t last_bytes; /* Of the last vector in a row of sums. */
    bool adds;

    /* What is applied to the sums, once they are whole. */
    const char *bias;
    bool applies_relu;

    uintptr_t ahead; /* Each step prefetches here, and moves on. */
    int64_t ahead_stride;
} pixel_tile;

typedef void (*pixel_kernel)(const pixel_tile *work);

/* By the tile's rows and vectors, each less 1. */
#define pixel_kernels PER_ISA(pixel_kernels)
extern const pixel_kernel pixel_kernels[TILE_ROWS][PANEL_VECTORS];

#endif
