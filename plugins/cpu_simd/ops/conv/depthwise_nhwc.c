/* Depthwise conv with a channel in each lane:
 *
 *   acc[oh][ow][c] = the sum over kh and kw of x[ih][iw][c] w[kh][kw][c]
 *
 * engine/window/nhwc.h shows the loops. The weights are the panels of a B with a column for each channel. */
#include "../../engine/gemm/pack.h"
#include "conv.h"

static void convolve_block(const tn_call *call, const window_block *block, b_view weights, char *memory) {
    const conv_plan *plan = call->plan;
    nhwc_work work = nhwc_start_block(call, &plan->shape, &plan->nhwc, block, memory);
    work.run.weights = weights.data;
    work.run.vector_stride = VECTOR_BYTES;
    work.run.panel_stride = weights.panel_stride;
    if (plan->fuses_epilogue) {
        work.run.bias = bias_from(call, block->channel);
        work.run.applies_relu = call->params[TN_CONV_ACTIVATION].i == TN_ACTIVATION_RELU;
    }

    const tap_kernel weighted_sum = FOR_DTYPE(tap_kernels, plan->shape.dtype)->weighted_sum;
    for (int64_t row = block->top; row < block->top + block->rows; row++) {
        for (int64_t column = block->left; column < block->left + block->columns; column += work.run.rows) {
            nhwc_find_run(&work, row, column, weights.k_stride);
            weighted_sum(&work.run);
        }

        /* A row in y gets its epilogue at once, while it is in the cache. */
        if (plan->nhwc.acc_is_y && !plan->fuses_epilogue) {
            window_block one_row = *block;
            one_row.top = row;
            one_row.rows = 1;
            store_pixels(call, &one_row, nhwc_row(&work.acc, row));
        }
    }

    if (!plan->nhwc.acc_is_y)
        store_pixels(call, block, nhwc_row(&work.acc, block->top));
}

static void run_task(void *argument, int64_t task, int32_t worker) {
    const tn_call *call = argument;
    const conv_plan *plan = call->plan;
    const window_grid *grid = &plan->nhwc.grid;
    char *memory = memory_of_task(&grid->memory, call->workspace, task, worker);
    char *buffer = filters_need_buffer(&plan->filters) ? memory + plan->weights_offset : NULL;

    /* The weights are packed again only when the channels change. */
    gemm_block packed = {.n0 = -1, .kc = plan->filters.format.k};
    b_view weights = {0};

    for (piece_range blocks = pieces_of_task(grid->tasks, task); blocks.first < blocks.end; blocks.first++) {
        window_block block = window_block_at(&plan->shape, grid, blocks.first);
        if (packed.kc > 0 && packed.n0 != block.channel) {
            packed.n0 = block.channel;
            packed.nc = block.channels;
            weights = pack_filters(call->inputs[W], &plan->filters, &packed, buffer);
        }
        convolve_block(call, &block, weights, memory);
    }
}

static void run(const tn_call *call) {
    const conv_plan *plan = call->plan;
    run_tasks(call->host, plan->nhwc.grid.tasks.count, run_task, (void *)call);
}

uint64_t prepare_depthwise_nhwc(const tn_call *call, conv_plan *plan) {
    window_grid *grid = &plan->nhwc.grid;
    nhwc_prepare(call, &plan->shape, &plan->nhwc);
    plan->fuses_epilogue = plan->nhwc.acc_is_y && epilogue_can_fuse(call);

    if (filters_need_buffer(&plan->filters)) {
        const gemm_kernel *kernel = gemm_kernel_for(plan->shape.working);
        plan->weights_offset =
            reserve(&grid->memory, packed_b_size(kernel, plan->filters.format.k, grid->max_block.channels));
    }

    plan->run = run;
    return share_blocks(call, &plan->shape, grid);
}
