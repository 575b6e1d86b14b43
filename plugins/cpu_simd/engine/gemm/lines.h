/* Transposing loads, for operands that are contiguous along k. A line is a row of A or a column of B.
 *
 * The usual dot product spreads one line over the lanes, which would change the order of its additions. So
 * each lane takes a whole line, and squares of lanes x lanes elements are transposed as they are read. */
#ifndef CPU_SIMD_GEMM_LINES_H
#define CPU_SIMD_GEMM_LINES_H

#include "kernel.h"

/* A line for each lane, evenly spaced. */
typedef struct line_set {
    const char *start;
    int64_t stride;
    int64_t prefetch_distance; /* In bytes, from each load. 0 for lines that are in a cache. */
    bool prefetches_in_order;  /* The lines lie end to end, within one K_BLOCK each. */
} line_set;

/* For lines of length k. Short lines prefetch the next line_set, and long lines their later elements. */
static inline line_set lines_at(const gemm_kernel *kernel, const char *start, int64_t stride, int64_t k) {
    enum { SHORT_LINE_BYTES = 8192, LONG_LINE_DISTANCE = 512 };
    bool is_short = k * kernel->b_unit_size <= SHORT_LINE_BYTES;
    return (line_set){.start = start,
                      .stride = stride,
                      .prefetch_distance = is_short ? kernel->lanes * stride : LONG_LINE_DISTANCE,
                      .prefetches_in_order = k <= K_BLOCK && stride == k * kernel->b_unit_size};
}

/* Room for a K_BLOCK of each line. A cache line of padding keeps the lines in different cache sets. */
typedef struct line_buffer {
    _Alignas(CACHE_LINE) char bytes[LANES32 * (K_BLOCK * sizeof(float) + CACHE_LINE)];
    int64_t dirty_lanes; /* The lanes from here on hold zeros. Set it to LANES32 before the first use. */
} line_buffer;

/* Copies `count` lines that are too few, unevenly spaced or not contiguous. kc is at most K_BLOCK. The other
 * lanes read zeros, except that a single line is repeated in every lane. */
#define gather_lines PER_ISA(gather_lines)
line_set gather_lines(const gemm_kernel *kernel, const char *const *starts, int64_t count, int64_t k_stride,
                      int64_t kc, line_buffer *buffer);

/* In each of these, kc is at most K_BLOCK. */
typedef struct line_microkernels {
    /* results[i][lane] = the sum over k of a[i][k] b[lane][k]. Indexed by the rows of A, less 1. */
    void (*gemv[GEMV_COL_MAJOR_ROWS])(vu8 *results, row_view a, const line_set *b, int64_t kc);

    /* For one row of A, and two whole K_BLOCKs from b on, with a result for each. A single sum would wait for
     * each of its multiply-adds. It does not prefetch. */
    void (*gemv_two_blocks)(vu8 results[2], const char *a, const line_set *b);

    /* result[lane] = the sum over k of a[lane][k] b[lane][k] */
    vu8 (*dot)(const line_set *a, const line_set *b, int64_t kc);

    /* c = acc, or with `accumulates` c += acc, for the first `bytes` of the vector. */
    void (*store)(char *c, vu8 acc, int64_t bytes, bool accumulates);
} line_microkernels;

#endif
