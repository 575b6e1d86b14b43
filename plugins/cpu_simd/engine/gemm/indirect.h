/* The microkernel of conv's indirect gemm, which reads each row of A where it lies in x:
 *
 *   acc[mr][nr] = 0
 *   for each segment of k, unless its tap lies in the pads for every row
 *     a[i] = starts[i] + the segment's offset, or a row of zeros if the tap lies in the pads
 *     for each k of the segment: acc[i][j] += a[i][k] B[k][j]
 *   C = relu(C + acc + bias), without the parts that do not apply
 *
 * It adds in the order of the gemm microkernel, and so gives the same bits for finite weights. */
#ifndef CPU_SIMD_GEMM_INDIRECT_H
#define CPU_SIMD_GEMM_INDIRECT_H

#include "tiled.h"

/* A set of a window's taps, with a bit for each in row-major order. */
typedef uint64_t tap_set;
enum { MAX_TAPS_IN_SET = 64 };

/* A range of k that is contiguous in x. */
typedef struct segment {
    int64_t offset; /* In bytes, from the start of a window. */
    int64_t kc;
    tap_set tap; /* The tap in which the segment starts. */
} segment;

/* One tile's work on at most one K_BLOCK. */
typedef struct igemm_args {
    /* For each row's window: the address of its first tap, which may be outside x, and its taps that lie in
     * x. */
    const uintptr_t *starts;
    const tap_set *taps;

    const segment *segments, *segments_end;
    const char *b;
    int64_t b_stride;
    row_view c;
    int64_t last_bytes; /* Of the last vector in a row of C. */
    bool accumulates;

    /* The fused epilogue, which is set only for the last K_BLOCK. */
    const char *bias;
    bool applies_relu;

    uintptr_t prefetch; /* Each k prefetches this address into L2, and moves it on by the stride. */
    int64_t prefetch_stride;
} igemm_args;

/* Indexed by [mr - 1][vectors - 1]. */
typedef struct indirect_microkernels {
    void (*by_shape[DENSE_MR][NR_VECTORS])(const igemm_args *args);
} indirect_microkernels;

#endif
