/* The Fourier transforms. Each comes down to a forward complex transform whose size has only small prime
 * factors: an even real signal is taken as pairs, and any other size becomes a convolution, by Bluestein's
 * identity.
 *
 * Many lines are transformed a vector at a time, one in each lane. A long line, or one of few, is seen as a
 * matrix, whose columns and rows fill the lanes.
 *
 * A line's bits must not depend on the path, since the number of lines chooses that. So up to
 * LONGEST_IN_LANES, a matrix does the very same passes: the first ones down its columns, and the others
 * across its rows, with a twiddle for each lane. A longer line is always a matrix. It takes two plain
 * transforms with twiddles between them, which need a far smaller table. */
#ifndef CPU_SIMD_FFT_H
#define CPU_SIMD_FFT_H

#include <tenon/kernel/loop.h>

#include "../../engine/tile.h"

typedef enum fft_kind { COMPLEX_FORWARD, COMPLEX_INVERSE, REAL_FORWARD, REAL_INVERSE } fft_kind;

enum { LARGEST_RADIX = 31, MAX_PASSES = 48, LONGEST_IN_LANES = 8192 };

/* The twiddle of a long line's column is the product of one for its block of so many columns, and one for its
 * place in the block. It is the same at every vector width. */
enum { TWIDDLE_BLOCK = 16 };

/* A pass joins `radix` transforms of `span` points. Tables are counted in complex numbers from the start of
 * the plan's. */
typedef struct fft_pass {
    int64_t radix, span;
    int64_t twiddles; /* For each point, those of the radix - 1 later transforms. */
    int64_t roots;    /* Of the radix. */
} fft_pass;

/* The first pass comes first. */
typedef struct fft_passes {
    int64_t size;
    int count;
    fft_pass passes[MAX_PASSES];
} fft_passes;

typedef struct fft_plan {
    fft_kind kind;
    int64_t n;
    int64_t points; /* Of the complex transform: n, or half of it. */
    int64_t size;   /* Of the one that is computed: the points, or the convolution's. */
    double scale;

    /* A line of x has `inputs` elements that count. Operand 0 of the loop is y. */
    tn_loop lines;
    int64_t inputs, outputs, x_stride, y_stride;
    bool x_is_complex;

    bool as_matrix;
    fft_passes down, across; /* Without a matrix, only the first, for the whole size. */
    int64_t pair_twiddles, chirp, filter, lane_twiddles, block_twiddles, table_length;

    /* A matrix's own tasks are single if the lines are shared out. */
    task_split tasks, down_tasks, across_tasks;
    task_memory memory, lane_memory;
    int64_t buffer_bytes, lane_buffer_bytes; /* Each memory has two such. */
    _Alignas(64) char tables[];
} fft_plan;

static inline bool takes_pairs(const fft_plan *plan) {
    return plan->points < plan->n;
}

static inline bool is_long(const fft_plan *plan) {
    return plan->size > LONGEST_IN_LANES;
}

typedef struct fft_path {
    /* Computes the spectrum of the convolution's filter, in a workspace like a run's. */
    void (*make_filter)(const tn_host *host, fft_plan *plan, char *workspace);

    tn_task_fn run_task; /* Its argument is the call. */
} fft_path;

DECLARE_PER_REAL(fft_path, fft_in_lanes);
DECLARE_PER_REAL(fft_path, fft_as_matrix);

#endif
