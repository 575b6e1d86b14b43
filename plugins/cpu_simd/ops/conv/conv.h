/* conv and the pools. A conv with enough filters in a group is a product of patches and filters. The others,
 * and the pools, fold the taps of each window, with a channel in each lane or with a window of one row in
 * each. */
#ifndef CPU_SIMD_OPS_CONV_CONV_H
#define CPU_SIMD_OPS_CONV_CONV_H

#include <tenon/kernel/window.h>

#include "../../engine/epilogue.h"
#include "filters.h"
#include "../../engine/window/taps.h"

enum { X, W, BIAS, RESIDUAL };

/* The part of y that is worked on at once. By planes, its channels are the filters of one group. */
typedef struct window_block {
    int64_t image, channel, channels, top, rows, left, columns;
} window_block;

typedef struct folding_plan {
    window_block most;
    int64_t channel_blocks, row_blocks, column_blocks;
    task_split tasks;
    task_memory memory;
    bool stages_x, sums_in_y;
    int64_t taps_offset, sums_offset, x_offset, weights_offset, counts_offset;
    int64_t phases, phase_pitch, staged_rows; /* By planes. */
} folding_plan;

typedef struct window_plan {
    void (*run)(const tn_call *call);
    tap_fold fold;
    tn_window window;
    tn_image_strides x, y, residual;
    tn_dtype dtype, working;
    int64_t size;                                          /* Of the working dtype. */
    int64_t images, groups, group_channels, group_filters; /* A pool has a group for each channel. */
    filter_panels filters;
    bool is_in_place;     /* The product reads its patches in x itself. */
    bool kernel_finishes; /* The kernel that makes the sums also applies a simple ending. */
    union {
        product_plan product;
        folding_plan folding;
    };
} window_plan;

/* Each completes a plan whose filters are set, and returns the size of its workspace. */
#define prepare_patches PER_ISA(prepare_patches)
uint64_t prepare_patches(const tn_call *call, window_plan *plan);
#define prepare_by_channels PER_ISA(prepare_by_channels)
uint64_t prepare_by_channels(const tn_call *call, window_plan *plan);
#define prepare_by_planes PER_ISA(prepare_by_planes)
uint64_t prepare_by_planes(const tn_call *call, window_plan *plan);

/* This one reads w itself, and needs no filters. */
#define suits_planar_product PER_ISA(suits_planar_product)
bool suits_planar_product(const window_plan *plan);
#define prepare_planar_product PER_ISA(prepare_planar_product)
uint64_t prepare_planar_product(const tn_call *call, window_plan *plan);

/* Whether the part of x that one vector of windows covers is small enough to be staged by planes. */
#define fits_planes PER_ISA(fits_planes)
bool fits_planes(const window_plan *plan);

static inline char *pixel_at(const tn_tensor *tensor, tn_image_strides strides, int64_t image,
                             int64_t channel, int64_t row, int64_t column) {
    return (char *)tensor->data + image * strides.batch + channel * strides.channel + row * strides.row +
           column * strides.column;
}

/* Whether each row of pixels goes on where the one before ends. */
static inline bool rows_join(tn_image_strides strides, int64_t rows, int64_t columns) {
    return rows == 1 || (columns > 1 && strides.row == columns * strides.column);
}

/* At most a contiguous bias and a relu. */
static inline bool has_simple_ending(const tn_call *call) {
    const tn_tensor *bias = call->inputs[BIAS];
    if (call->inputs[RESIDUAL] || call->params[TN_CONV_ACTIVATION].i > TN_ACTIVATION_RELU)
        return false;
    return !bias || bias->shape[0] == 1 || bias->strides[0] == 1;
}

/* For such an ending. */
static inline const char *bias_from(const tn_call *call, int64_t filter) {
    const tn_tensor *bias = call->inputs[BIAS];
    return bias ? (const char *)bias->data + filter * tn_dtype_size(bias->dtype) : NULL;
}

/* Takes the block's sums through any ending, and into y. They are a row for each of its pixels, or with
 * `is_planar` a row for each of its rows. */
#define store_block PER_ISA(store_block)
void store_block(const tn_call *call, const window_block *block, row_view sums, bool is_planar);

/* ---- For the product ---- */

/* The windows of one row of y, from that number among all windows. */
static inline window_block window_run_at(const window_plan *plan, int64_t number, int64_t most) {
    int64_t width = plan->window.width.windows, row = number / width, height = plan->window.height.windows;
    window_block run = {.image = row / height, .top = row % height, .rows = 1, .left = number - row * width};
    run.columns = min(most, width - run.left);
    return run;
}

/* Whether the next tap's channels go on in x where those of a tap end. */
static inline bool taps_join(const window_plan *plan) {
    return plan->window.width.dilation * plan->x.column == plan->group_channels * plan->x.channel;
}

#define reads_patches_in_place PER_ISA(reads_patches_in_place)
bool reads_patches_in_place(const window_plan *plan);
#define multiply_in_place PER_ISA(multiply_in_place)
void multiply_in_place(const void *state, const product_block *band, const block_product *product);

/* ---- For the two that fold ---- */

/* Counts the blocks of a plan that has their size, and shares them among tasks. Returns the size of the
 * workspace. */
#define share_blocks PER_ISA(share_blocks)
uint64_t share_blocks(const tn_call *call, window_plan *plan);

#define window_block_at PER_ISA(window_block_at)
window_block window_block_at(const window_plan *plan, int64_t index);

/* How many windows cover at most so many elements. At least 1. */
static inline int64_t windows_within(const tn_window_axis *axis, int64_t elements) {
    return min(axis->windows, max(elements - tn_window_span(axis, 1), 0) / axis->stride + 1);
}

#endif
