/* The plan of the Fourier transforms. Each comes down to a forward complex FFT, mixed-radix Cooley-Tukey,
 * whose size has no prime factor above MAX_RADIX:
 *
 * - A real signal of even length is packed in pairs, as a complex signal of half the length.
 * - A length with a larger prime factor becomes a convolution, by Bluestein's algorithm.
 * - An inverse transform is the forward transform with the indices reversed.
 *
 * A line is a signal along the transformed axis. There are two paths. The batched path transforms a vector of
 * lines at a time, with a line in each lane. The four-step path takes a single line as a matrix, and fills
 * the lanes with its columns and then its rows. It is for long lines, and for calls with few lines.
 *
 * A line's bits must not depend on the path, since the number of lines chooses that. So up to
 * MAX_BATCHED_SIZE, the four-step path runs exactly the batched path's passes: the first passes down the
 * columns, and the others across the rows, with a twiddle for each lane. A longer line always takes the
 * four-step path, in its textbook form: two plain transforms with twiddles between them, which need a far
 * smaller table. */
#ifndef CPU_SIMD_FFT_H
#define CPU_SIMD_FFT_H

#include <tenon/kernel/loop.h>

#include "../../engine/tile.h"

typedef enum fft_kind { COMPLEX_FORWARD, COMPLEX_INVERSE, REAL_FORWARD, REAL_INVERSE } fft_kind;

enum { MAX_RADIX = 31, MAX_PASSES = 48, MAX_BATCHED_SIZE = 8192 };

/* In a long line, a column's twiddle is the product of a twiddle for its block of this many columns and a
 * twiddle for its place in the block. The block is the same at every vector width. */
enum { TWIDDLE_BLOCK = 16 };

/* A pass joins `radix` transforms of `span` points each. A table is given by its offset in the plan's
 * `tables`, in complex numbers. */
typedef struct fft_pass {
    int64_t radix, span;
    int64_t twiddles; /* For each of the `span` points, radix - 1 twiddles. */
    int64_t roots;    /* The roots of unity of order `radix`. */
} fft_pass;

/* A transform's passes, in the order that they run. */
typedef struct fft_passes {
    int64_t size;
    int count;
    fft_pass passes[MAX_PASSES];
} fft_passes;

typedef struct fft_plan {
    fft_kind kind;
    int64_t n;
    int64_t points; /* Of the complex transform: n, or n / 2 for real pairs. */
    int64_t size;   /* Of the FFT that is computed: `points`, or the size of Bluestein's convolution. */
    double scale;

    /* Operand 0 of `lines` is y, and 1 is x. `inputs` elements of a line of x are read, and the signal is
     * zero after them. Strides are in bytes, along a line. */
    tn_loop lines;
    int64_t inputs, outputs, x_stride, y_stride;
    bool x_is_complex;

    bool is_four_step;
    fft_passes down, across; /* The matrix's height and width. The batched path has only `down`. */

    /* Offsets in `tables`, and its length, in complex numbers. */
    int64_t split_twiddles;                /* For the split step of real pairs. */
    int64_t chirp, filter;                 /* For Bluestein's algorithm. */
    int64_t lane_twiddles, block_twiddles; /* For the four-step path. */
    int64_t table_length;

    /* `tasks` share the lines. The other two share a matrix, and are single tasks if the lines are shared. */
    task_split tasks, down_tasks, across_tasks;
    task_memory memory, lane_memory;
    int64_t buffer_bytes, lane_buffer_bytes; /* `memory` and `lane_memory` have two buffers each. */
    _Alignas(CACHE_LINE) char tables[];
} fft_plan;

static inline bool is_half_size(const fft_plan *plan) {
    return plan->points < plan->n;
}

static inline bool uses_bluestein(const fft_plan *plan) {
    return plan->size != plan->points;
}

static inline bool is_long(const fft_plan *plan) {
    return plan->size > MAX_BATCHED_SIZE;
}

typedef struct fft_path {
    /* Computes the spectrum of Bluestein's filter. `workspace` is a task's part of a run's workspace. */
    void (*make_filter)(const tn_host *host, fft_plan *plan, char *workspace);

    tn_task_fn run_task; /* The argument is the tn_call. */
} fft_path;

DECLARE_PER_REAL(fft_path, fft_batched);
DECLARE_PER_REAL(fft_path, fft_four_step);

#endif
