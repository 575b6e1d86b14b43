/* max_pool and average_pool: y = the maximum or the mean of each window, on the NHWC blocks of
 * window_blocks.h. The pads hold -infinity or 0. The windows on which oneDNN differs from Tenon are computed
 * again by a plain loop. */
#include <float.h>
#include <math.h>

#include <tenon/kernel/convert.h>

#include "../engine/epilogue.h"
#include "window_blocks.h"

static bool is_average(const tn_call *call) {
    return is_operator(call, "average_pool");
}

static dnnl_status_t describe_maximum(primitive_setup setup, const void *untyped,
                                      dnnl_primitive_desc_t *descriptor) {
    const window_blocks *plan = untyped;
    return compat_pool(setup, dnnl_pooling_max, plan->operands, &plan->placement, descriptor);
}

static dnnl_status_t describe_average(primitive_setup setup, const void *untyped,
                                      dnnl_primitive_desc_t *descriptor) {
    const window_blocks *plan = untyped;
    return compat_pool(setup, dnnl_pooling_avg_include_padding, plan->operands, &plan->placement, descriptor);
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    window_blocks *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return tn_fail(call->host, TN_OUT_OF_MEMORY, "out of memory");
    tn_status status = window_blocks_prepare(call, plan);
    if (status != TN_OK)
        return status;

    describe_fn describe = is_average(call) ? describe_average : describe_maximum;
    dnnl_status_t created = primitive_create(&plan->blocks.primitive, call->instance, 1, describe, plan);
    prepared->workspace_size = blocks_workspace(call, &plan->blocks);
    return translate_status(call, created, "pooling");
}

static void release(const tn_host *host, void *instance, void *memory) {
    (void)host;
    (void)instance;
    primitive_destroy(&((window_blocks *)memory)->blocks.primitive);
}

static float maximum(float a, float b) {
    if (a == b)
        return signbit(a) ? b : a;
    return a > b || isnan(a) ? a : b;
}

/* Writes the maximum or the sum of each channel to the window's pixel of y, and returns that pixel. */
static float *fold_window(const tn_call *call, const block_buffers *buffers, int64_t row, int64_t column) {
    const window_blocks *plan = call->plan;
    const tn_window_axis *height = &plan->window.height;
    const tn_window_axis *width = &plan->window.width;
    const memory_desc *x_buffer = &plan->operands[WINDOW_X];
    int64_t channels = x_buffer->shape[1];
    bool sums = is_average(call);
    float *y = buffers->y + pixel_index(&plan->operands[WINDOW_Y], row, column);

    for (int64_t tap = 0; tap < height->taps * width->taps; tap++) {
        const float *x =
            buffers->x + pixel_index(x_buffer, row * height->stride + tap / width->taps * height->dilation,
                                     column * width->stride + tap % width->taps * width->dilation);
        if (tap == 0)
            memcpy(y, x, (size_t)channels * sizeof *y);
        else if (sums)
            add_floats(y, (const char *)x, sizeof(float), channels);
        else
            for (int64_t channel = 0; channel < channels; channel++)
                y[channel] = maximum(y[channel], x[channel]);
    }
    return y;
}

/* oneDNN's maximum loses NaN, takes either zero, and is never below -FLT_MAX. So this looks for NaN and -0 in
 * x, and for -FLT_MAX in y. */
static bool has_wrong_maxima(const block_plan *blocks, const block_buffers *buffers) {
    const uint32_t sign = 0x80000000;
    const uint32_t infinity = 0x7f800000;
    int found = 0;
#pragma omp simd reduction(| : found)
    for (int64_t i = 0; i < blocks->x_floats; i++) {
        uint32_t bits = tn_f32_bits(buffers->x[i]);
        found |= (bits == sign) | ((bits & ~sign) > infinity);
    }
#pragma omp simd reduction(| : found)
    for (int64_t i = 0; i < blocks->y_floats; i++)
        found |= buffers->y[i] == -FLT_MAX;
    return found;
}

static void correct_maxima(const tn_call *call, const window_block *block, const block_buffers *buffers) {
    const window_blocks *plan = call->plan;
    if (!has_wrong_maxima(&plan->blocks, buffers))
        return;
    for (int64_t row = 0; row < block->rows; row++)
        for (int64_t column = 0; column < block->columns; column++)
            fold_window(call, buffers, row, column);
}

/* oneDNN has divided by the number of all taps, including those in the pads. */
static void correct_averages(const tn_call *call, const window_block *block, const block_buffers *buffers) {
    const window_blocks *plan = call->plan;
    const tn_window_axis *height = &plan->window.height;
    const tn_window_axis *width = &plan->window.width;
    int counts_pads = (int)call->params[TN_AVERAGE_POOL_COUNT_PADS].i;

    for (int64_t row = 0; row < block->rows; row++)
        for (int64_t column = 0; column < block->columns; column++) {
            int64_t divisor = tn_averaged_taps(height, block->top + row, counts_pads) *
                              tn_averaged_taps(width, block->left + column, counts_pads);
            if (divisor == height->taps * width->taps)
                continue;

            float *sums = fold_window(call, buffers, row, column);
            for (int64_t channel = 0; channel < plan->operands[WINDOW_Y].shape[1]; channel++)
                sums[channel] /= (float)divisor;
        }
}

static dnnl_status_t run_block(const tn_call *call, int64_t index, const block_buffers *buffers) {
    const window_blocks *plan = call->plan;
    window_block block = window_block_at(plan, index);
    load_block(call, plan, &block, is_average(call) ? 0 : -INFINITY, buffers->x);

    const argument arguments[] = {
        {.id = DNNL_ARG_SRC, .tensor = &plan->operands[WINDOW_X], .data = buffers->x},
        {.id = DNNL_ARG_DST, .tensor = &plan->operands[WINDOW_Y], .data = buffers->y},
        {0},
    };
    dnnl_status_t status = primitive_execute(&plan->blocks.primitive, arguments, buffers->scratch);

    if (is_average(call))
        correct_averages(call, &block, buffers);
    else
        correct_maxima(call, &block, buffers);
    store_block(call, plan, &block, buffers->y);
    return status;
}

static tn_status run(const tn_call *call) {
    const window_blocks *plan = call->plan;
    return translate_status(call, blocks_run(call, &plan->blocks, run_block), "pooling");
}

ONEDNN_KERNEL(max_pool, TN_F32);
ONEDNN_KERNEL(average_pool, TN_F32);
