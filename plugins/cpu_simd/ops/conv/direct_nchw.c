/* Direct conv with a column of y in each lane, for groups of few filters. For one filter at a time:
 *
 *   acc[oh][ow] = the sum over kh, kw and c of x[c][ih][iw] w[kh][kw][c]
 *
 * engine/window/nchw.h shows the loops. */
#include "conv.h"

/* Makes a vector of each of the filter's weights, in the order of the taps. */
static void broadcast_weights(const tn_tensor *w, const window_shape *shape, int64_t filter, char *vectors) {
    tn_image_strides strides = tn_image_strides_of(w, w->rank);

    for (int64_t i = 0; i < shape->window.height.taps; i++)
        for (int64_t j = 0; j < shape->window.width.taps; j++)
            for (int64_t channel = 0; channel < shape->group_channels; channel++, vectors += VECTOR_BYTES) {
                double weight = tn_load_float(pixel_at(w, strides, filter, channel, i, j), w->dtype);
                store(vectors,
                      shape->working == TN_F64 ? (vu8)SPLAT(vf64, weight) : (vu8)SPLAT(vf32, (float)weight));
            }
}

static void run_task(void *argument, int64_t task, int32_t worker) {
    const tn_call *call = argument;
    const conv_plan *plan = call->plan;
    const window_shape *shape = &plan->shape;
    const window_grid *grid = &plan->nchw.grid;
    char *memory = memory_of_task(&grid->memory, call->workspace, task, worker);

    const tap_kernel weighted_sum = FOR_DTYPE(tap_kernels, shape->dtype)->weighted_sum;
    char *weights = memory + plan->weights_offset;
    tap_run run = nchw_start_task(shape, &plan->nchw, memory);
    run.weights = weights;

    for (piece_range blocks = pieces_of_task(grid->tasks, task); blocks.first < blocks.end; blocks.first++) {
        window_block block = window_block_at(shape, grid, blocks.first);
        nchw_start_block(call->inputs[X], shape, &plan->nchw, &block, 0, &run);

        /* The group's filters share the staged x. */
        for (int64_t end = block.channel + block.channels; block.channel < end; block.channel++) {
            broadcast_weights(call->inputs[W], shape, block.channel, weights);
            weighted_sum(&run);
            store_plane(call, &block, run.acc);
        }
    }
}

static void run(const tn_call *call) {
    const conv_plan *plan = call->plan;
    run_tasks(call->host, plan->nchw.grid.tasks.count, run_task, (void *)call);
}

uint64_t prepare_direct_nchw(const tn_call *call, conv_plan *plan) {
    window_grid *grid = &plan->nchw.grid;
    nchw_prepare(&plan->shape, &plan->nchw);
    plan->weights_offset = reserve(&grid->memory, window_depth(&plan->shape) * VECTOR_BYTES);

    plan->run = run;
    return share_blocks(call, &plan->shape, grid);
}
