/* conv. For the filter f, of the group g:
 *
 *   acc[n][f][oh][ow] = the sum over kh, kw and c of x[n][g C + c][ih][iw] w[f][c][kh][kw]
 *   y = activation(acc + bias + residual)
 *
 * Here C is a group's channels, ih = oh stride + kh dilation - pad, and likewise iw. Every path but Winograd
 * runs through the sum's index k = (kh, kw, c) in that order, with c changing fastest. conv.c chooses among
 * the paths:
 *
 *   gemm_nhwc.c        a gemm of patches and filters, with a row for each pixel of y
 *   igemm.c            the macrokernel of that gemm, where it can read the patches in an NHWC x itself
 *   gemm_nchw.c        a gemm of filters and patches, with a row for each plane of an NCHW y
 *   winograd/          3x3 filters of stride 1, with enough channels
 *   depthwise_nhwc.c   one channel and one filter in a group, with a channel in each lane
 *   depthwise_sliding.c   the same, and faster, for an NHWC x in f32 or in bytes
 *   direct_nchw.c      depthwise too, or few filters in a group, with a column of y in each lane
 *
 * conv_integer shares the plan and the epilogue. integer/ has its own parts.
 */
#ifndef CPU_SIMD_CONV_CONV_H
#define CPU_SIMD_CONV_CONV_H

#include "../../engine/epilogue.h"
#include "../../engine/fixed/product.h"
#include "../../engine/window/nchw.h"
#include "../../engine/window/nhwc.h"
#include "filters.h"
#include "integer/integer.h"
#include "sliding.h"
#include "winograd/winograd.h"

enum { X, W, BIAS, RESIDUAL };

typedef struct sliding_plan {
    const sliding_kernel *kernel;
    int64_t block_channels, stretch_pixels, stretches; /* A row of y has so many stretches. */
    task_split tasks;
    task_memory memory;
    int64_t terms_offset;
} sliding_plan;

typedef struct conv_plan {
    void (*run)(const tn_call *call);
    window_shape shape;
    uint32_t bias_input; /* The residual is the next. */
    tn_image_strides residual;
    filter_panels filters;
    bool uses_igemm;
    bool fuses_epilogue; /* The microkernel applies the bias and the relu. */
    union {
        gemm_plan gemm;
        fixed_plan fixed;
        nhwc_plan nhwc;
        nchw_plan nchw;
        winograd_plan winograd;
        sliding_plan sliding;
        integer_plan integer;
    };
    int64_t weights_offset; /* Of a buffer, for the paths without a gemm. */
} conv_plan;

/* ---- The paths. Each completes a plan, and returns the size of its workspace. ---- */

/* These need the plan's filters. */
#define prepare_depthwise_sliding PER_ISA(prepare_depthwise_sliding)
uint64_t prepare_depthwise_sliding(const tn_call *call, conv_plan *conv);
#define prepare_gemm_nhwc PER_ISA(prepare_gemm_nhwc)
uint64_t prepare_gemm_nhwc(const tn_call *call, conv_plan *plan);
#define prepare_depthwise_nhwc PER_ISA(prepare_depthwise_nhwc)
uint64_t prepare_depthwise_nhwc(const tn_call *call, conv_plan *plan);

/* These two read w itself. */
#define prepare_gemm_nchw PER_ISA(prepare_gemm_nchw)
uint64_t prepare_gemm_nchw(const tn_call *call, conv_plan *plan);
#define prepare_direct_nchw PER_ISA(prepare_direct_nchw)
uint64_t prepare_direct_nchw(const tn_call *call, conv_plan *plan);

/* The side of the tile that suits the shape, or 0 if the direct sum does. */
#define choose_winograd_tile PER_ISA(choose_winograd_tile)
int64_t choose_winograd_tile(const window_shape *shape, bool is_constant);

/* These set the size of the workspace themselves. The first is gemm_nhwc with a kernel of fixed point. */
#define prepare_fixed_nhwc PER_ISA(prepare_fixed_nhwc)
tn_status prepare_fixed_nhwc(const tn_call *call, tn_prepared *prepared, conv_plan *plan,
                             const gemm_kernel *kernel);
#define prepare_winograd PER_ISA(prepare_winograd)
tn_status prepare_winograd(const tn_call *call, tn_prepared *prepared, conv_plan *conv, int64_t m);

/* The kernel of fixed point, or NULL if the conv stays in floats. */
#define fixed_conv_kernel PER_ISA(fixed_conv_kernel)
const gemm_kernel *fixed_conv_kernel(const tn_call *call, tn_prepared *prepared, const window_shape *shape,
                                     bool repays_packing);

#define sliding_applies PER_ISA(sliding_applies)
bool sliding_applies(const window_shape *shape);

#define igemm_applies PER_ISA(igemm_applies)
bool igemm_applies(const window_shape *shape);

/* The gemm callback, whose state is the call. */
#define igemm_macrokernel PER_ISA(igemm_macrokernel)
void igemm_macrokernel(const void *state, const gemm_block *band, const macrokernel_args *args);

/* ---- Geometry, for the gemms ---- */

/* At most `max_pixels` pixels within one row of y, from that pixel of all in [n][oh][ow]. No channels are
 * set. */
static inline window_block pixel_run_at(const window_shape *shape, int64_t pixel, int64_t max_pixels) {
    int64_t height = shape->window.height.windows;
    int64_t width = shape->window.width.windows;
    int64_t row = pixel / width;

    window_block run = {.image = row / height, .top = row % height, .rows = 1, .left = pixel - row * width};
    run.columns = min(max_pixels, width - run.left);
    return run;
}

/* Whether the taps of a kernel row, with their channels, are contiguous in x. */
static inline bool taps_join(const window_shape *shape) {
    return shape->window.width.dilation * shape->x.column == shape->group_channels * shape->x.channel;
}

/* Whether the rows of so many pixels join, both in y and in the residual. */
static inline bool output_rows_join(const conv_plan *plan, int64_t rows, int64_t columns) {
    return rows_join(plan->shape.y, rows, columns) && rows_join(plan->residual, rows, columns);
}

/* ---- The epilogue ---- */

/* A microkernel can apply a contiguous bias and a relu, and no more. */
static inline bool epilogue_can_fuse(const tn_call *call) {
    const tn_tensor *bias = call->inputs[BIAS];
    if (call->inputs[RESIDUAL] || call->params[TN_CONV_ACTIVATION].i > TN_ACTIVATION_RELU)
        return false;
    return !bias || bias->shape[0] == 1 || bias->strides[0] == 1;
}

/* For a fused epilogue: the bias from that filter on, or NULL. */
static inline const char *bias_from(const tn_call *call, int64_t filter) {
    const tn_tensor *bias = call->inputs[BIAS];
    return bias ? (const char *)bias->data + filter * tn_dtype_size(bias->dtype) : NULL;
}

/* Each takes a block's acc through the epilogue and into y. They differ in what a row of acc is. */

/* A row for each pixel, with the block's channels. */
#define store_pixels PER_ISA(conv_store_pixels)
void store_pixels(const tn_call *call, const window_block *block, row_view acc);

/* A row for each row of the block's first channel. */
#define store_plane PER_ISA(conv_store_plane)
void store_plane(const tn_call *call, const window_block *block, row_view acc);

/* A row for each channel, with the block's columns. Those may go on across rows of y that join. */
#define store_channels PER_ISA(conv_store_channels)
void store_channels(const tn_call *call, const window_block *block, row_view acc);

#endif
