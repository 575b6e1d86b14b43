/* Sliding windows with a channel in each lane, for depthwise conv and the pools. The rows of a tap_run are
 * neighbouring windows in one row of y. An operator's loops are:
 *
 *   for each block, shared among the threads
 *     nhwc_start_block: stage the block's part of x, unless x is NHWC in the working dtype
 *     for each row of the block
 *       for each run of windows: nhwc_find_run, and the tap microkernel
 *     store acc, unless acc is y
 *
 * Taps in the pads are left out. So the windows with no pad to either side are one run, and each of the
 * others is a run by itself. */
#ifndef CPU_SIMD_WINDOW_NHWC_H
#define CPU_SIMD_WINDOW_NHWC_H

#include "taps.h"
#include "window.h"

typedef struct nhwc_plan {
    window_grid grid;
    bool stages_x, acc_is_y;
    int64_t taps_offset, x_offset, acc_offset;
} nhwc_plan;

/* Fills a zeroed plan. The operator may then reserve more buffers, and must call share_blocks. A block's
 * first channel is a multiple of the gemm's nr. */
#define nhwc_prepare PER_ISA(nhwc_prepare)
void nhwc_prepare(const tn_call *call, const window_shape *shape, nhwc_plan *plan);

/* Pixels whose channels are contiguous. `data` is the pixel at the row `top` and the column `left`. */
typedef struct nhwc_region {
    char *data;
    int64_t top, left, row_stride, column_stride;
} nhwc_region;

/* The pixels of a row, from the region's first column on. */
static inline row_view nhwc_row(const nhwc_region *region, int64_t row) {
    return (row_view){.data = region->data + (row - region->top) * region->row_stride,
                      .stride = region->column_stride};
}

/* A block that is ready for the microkernel. An acc that is not y has no gaps between its rows. */
typedef struct nhwc_work {
    const window_shape *shape;
    const window_block *block;
    nhwc_region x, acc;
    tap_run run;
    tap_offsets *taps;
    tn_range unpadded; /* The columns whose windows have no pad to either side. */
} nhwc_work;

#define nhwc_start_block PER_ISA(nhwc_start_block)
nhwc_work nhwc_start_block(const tn_call *call, const window_shape *shape, const nhwc_plan *plan,
                           const window_block *block, char *memory);

/* Sets work->run to the run that starts at that pixel of y. `k_stride` is the bytes from one tap's weights to
 * the next tap's. The run's weights and epilogue are left as the operator set them. */
#define nhwc_find_run PER_ISA(nhwc_find_run)
void nhwc_find_run(nhwc_work *work, int64_t row, int64_t column, int64_t k_stride);

/* The part of x's axis that so many windows from `first` on cover. Its end may come before its start. */
static inline tn_range covered_by(const tn_window_axis *axis, int64_t first, int64_t windows) {
    int64_t start = tn_tap_position(axis, first, 0);
    return (tn_range){.first = max(start, 0),
                      .end = min(start + tn_window_span(axis, windows), axis->length)};
}

#endif
