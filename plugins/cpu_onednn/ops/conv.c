/* conv, for each block of windows:
 *
 *     y = activation(convolution(x, w) + bias + residual)
 *
 * oneDNN computes the convolution and the bias, on the NHWC blocks of window_blocks.h. Constant weights are
 * packed once, and other weights are packed into the workspace at each run. */
#include <inttypes.h>
#include <stdio.h>

#include "../engine/epilogue.h"
#include "../engine/weights.h"
#include "window_blocks.h"

enum { X, W, BIAS, RESIDUAL };

typedef struct conv_plan {
    window_blocks windows;
    memory_desc plain_weights;
    bool is_packed;
} conv_plan;

static bool is_row_major(const tn_tensor *tensor) {
    tn_loop loop = {0};
    tn_loop_add_all(&loop, tensor, NULL, NULL, NULL);
    tn_loop_merge(&loop);
    return loop.rank == 0 || (loop.rank == 1 && loop.axes[0].stride[0] == sizeof(float));
}

/* With more than one group, oneDNN wants an axis for them. */
static memory_desc weights_layout(const tn_call *call, const tn_window *window) {
    const tn_tensor *w = call->inputs[W];
    int64_t groups = call->params[TN_CONV_GROUPS].i;
    const int64_t lengths[] = {groups, w->shape[0] / groups, w->shape[1], window->height.taps,
                               window->width.taps};

    enum { GROUPED_RANK = 5 };
    memory_desc weights = {.type = dnnl_f32, .rank = groups > 1 ? GROUPED_RANK : GROUPED_RANK - 1};
    int64_t stride = 1;
    for (int back = 1; back <= weights.rank; back++) {
        weights.shape[weights.rank - back] = lengths[GROUPED_RANK - back];
        weights.strides[weights.rank - back] = stride;
        stride *= lengths[GROUPED_RANK - back];
    }
    return weights;
}

static dnnl_status_t describe(primitive_setup setup, const void *untyped, dnnl_primitive_desc_t *descriptor) {
    const window_blocks *windows = untyped;
    return compat_conv(setup, windows->operands, &windows->placement, descriptor);
}

static tn_status write_weights(const tn_call *call, void *memory) {
    const conv_plan *plan = call->plan;
    return translate_status(
        call,
        reorder_weights(&plan->windows.blocks.primitive, &plan->plain_weights, call->inputs[W]->data, memory),
        "reorder");
}

static tn_status pack(const tn_call *call, const tn_form *form, void *memory) {
    (void)form;
    return write_weights(call, memory);
}

/* Plans for which oneDNN chooses the same layout share the form. */
static tn_status use_packed_weights(const tn_call *call, tn_prepared *prepared,
                                    const primitive *convolution) {
    char name[64];
    snprintf(name, sizeof name, "%" PRId64 " groups in layout %" PRIx64, call->params[TN_CONV_GROUPS].i,
             compat_weights_hash(convolution->handle));
    tn_form form = {.size = sizeof form,
                    .input = W,
                    .name = name,
                    .bytes = (uint64_t)weights_bytes(convolution),
                    .pack = pack};
    return prepared->use_form(prepared, &form);
}

static void release(const tn_host *host, void *instance, void *memory) {
    (void)host;
    (void)instance;
    primitive_destroy(&((conv_plan *)memory)->windows.blocks.primitive);
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    const tn_tensor *w = call->inputs[W];
    const tn_tensor *bias = call->inputs[BIAS];
    if (!is_row_major(w) || (bias && !is_row_major(bias)) || tn_tensor_count(w) > MAX_BLOCK_FLOATS)
        return tn_fail(call->host, TN_UNSUPPORTED,
                       "oneDNN needs a row-major w and bias, within 2^26 elements");

    conv_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return tn_fail(call->host, TN_OUT_OF_MEMORY, "out of memory");
    window_blocks *windows = &plan->windows;
    tn_status status = window_blocks_prepare(call, windows);
    if (status != TN_OK)
        return status;

    plan->plain_weights = weights_layout(call, &windows->window);
    windows->operands[WINDOW_W] = plan->plain_weights;
    windows->operands[WINDOW_W].is_free = true;
    if (bias)
        windows->operands[WINDOW_BIAS] = vector_layout(dnnl_f32, bias->shape[0]);

    primitive *convolution = &windows->blocks.primitive;
    status = translate_status(call, primitive_create(convolution, call->instance, 1, describe, windows),
                              "convolution");
    if (status != TN_OK)
        return status;

    plan->is_packed = tn_input_is_constant(prepared, W);
    if (plan->is_packed)
        status = use_packed_weights(call, prepared, convolution);
    else
        windows->blocks.shared_bytes = weights_bytes(convolution);
    if (status != TN_OK)
        release(call->host, call->instance, plan);
    prepared->workspace_size = blocks_workspace(call, &windows->blocks);
    return status;
}

static void add_residual(const tn_call *call, const window_blocks *windows, const window_block *block,
                         float *y) {
    const tn_tensor *residual = call->inputs[RESIDUAL];
    const memory_desc *buffer = &windows->operands[WINDOW_Y];
    tn_image_strides strides = tn_image_strides_of(residual, call->outputs[0]->rank);
    for (int64_t row = 0; row < block->rows; row++)
        for (int64_t column = 0; column < block->columns; column++)
            add_floats(y + pixel_index(buffer, row, column),
                       pixel_at(residual, strides, block->image, block->top + row, block->left + column),
                       strides.channel, buffer->shape[1]);
}

static dnnl_status_t run_block(const tn_call *call, int64_t index, const block_buffers *buffers) {
    const conv_plan *plan = call->plan;
    const window_blocks *windows = &plan->windows;
    const tn_tensor *bias = call->inputs[BIAS];
    window_block block = window_block_at(windows, index);
    load_block(call, windows, &block, 0, buffers->x);

    memory_desc weights = chosen_layout(&windows->blocks.primitive, dnnl_query_weights_md);
    const argument arguments[] = {
        {.id = DNNL_ARG_SRC, .tensor = &windows->operands[WINDOW_X], .data = buffers->x},
        {.id = DNNL_ARG_DST, .tensor = &windows->operands[WINDOW_Y], .data = buffers->y},
        {.id = DNNL_ARG_WEIGHTS,
         .tensor = &weights,
         .data = plan->is_packed ? call->inputs[W]->data : call->workspace},
        {.id = DNNL_ARG_BIAS, .tensor = &windows->operands[WINDOW_BIAS], .data = bias ? bias->data : NULL},
        {0},
    };
    dnnl_status_t status = primitive_execute(&windows->blocks.primitive, arguments, buffers->scratch);

    /* The epilogue. */
    if (call->inputs[RESIDUAL])
        add_residual(call, windows, &block, buffers->y);
    activate_floats(buffers->y, call->params[TN_CONV_ACTIVATION].i, windows->blocks.y_floats);
    store_block(call, windows, &block, buffers->y);
    return status;
}

static tn_status run(const tn_call *call) {
    const conv_plan *plan = call->plan;
    tn_status status = plan->is_packed ? TN_OK : write_weights(call, call->workspace);
    if (status != TN_OK)
        return status;
    return translate_status(call, blocks_run(call, &plan->windows.blocks, run_block), "convolution");
}

ONEDNN_KERNEL(conv, TN_F32);
