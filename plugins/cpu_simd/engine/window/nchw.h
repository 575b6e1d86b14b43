/* Sliding windows with a column of y in each lane, for direct conv and the pools. The rows of a tap_run are
 * rows of y, and a block's channels are one group's. An operator's loops are:
 *
 *   nchw_start_task: list the taps, which are the same for every block
 *   for each block, shared among the threads
 *     nchw_start_block: stage the block's part of x, with its pads
 *     for each of the block's channels: the tap microkernel, and store acc
 *
 * Each row of x is staged as `stride` phases, and phase p holds the columns p, p + stride and so on. So at
 * any stride, one tap of neighbouring windows is a contiguous load. The buffer is
 * [channel][row][phase][column]. */
#ifndef CPU_SIMD_WINDOW_NCHW_H
#define CPU_SIMD_WINDOW_NCHW_H

#include "taps.h"
#include "window.h"

typedef struct nchw_plan {
    window_grid grid;
    int64_t staged_rows;  /* For each channel. */
    int64_t phases;       /* In each row. Those that no tap reads at the end of a stride are left out. */
    int64_t phase_stride; /* In bytes. */
    int64_t taps_offset, x_offset, acc_offset;
} nchw_plan;

/* Whether the part of x under one vector of windows is small enough to be staged. */
#define nchw_fits PER_ISA(nchw_fits)
bool nchw_fits(const window_shape *shape);

/* For a depthwise conv or a pool: whether to use this engine, and not nhwc.h. */
#define nchw_suits_depthwise PER_ISA(nchw_suits_depthwise)
bool nchw_suits_depthwise(const window_shape *shape);

/* Fills a zeroed plan. The operator may then reserve more buffers, and must call share_blocks. */
#define nchw_prepare PER_ISA(nchw_prepare)
void nchw_prepare(const window_shape *shape, nchw_plan *plan);

/* The taps are in the order [row][column][channel], and their weights are one vector apart. */
#define nchw_start_task PER_ISA(nchw_start_task)
tap_run nchw_start_task(const window_shape *shape, const nchw_plan *plan, char *memory);

/* Stages x, with `pad` in its pads, and sets the run's rows and lanes. The lanes are whole vectors. */
#define nchw_start_block PER_ISA(nchw_start_block)
void nchw_start_block(const tn_tensor *x, const window_shape *shape, const nchw_plan *plan,
                      const window_block *block, double pad, tap_run *run);

#endif
