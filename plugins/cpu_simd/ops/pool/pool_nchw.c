/* Pooling with a column of y in each lane. engine/window/nchw.h shows the loops. A block has one channel. */
#include "../../engine/converted.h"
#include "pool.h"

/* A window's count of taps is its row's count down, times its column's count across. */
typedef struct column_counts {
    char *values; /* In the working dtype. */
    int64_t left; /* The first column that they are for, or -1 before the first block. */
} column_counts;

static void divide_block(const pool_plan *plan, const window_block *block, row_view acc,
                         column_counts *counts) {
    const window_shape *shape = &plan->shape;
    if (counts->left != block->left) {
        for (int64_t i = 0; i < block->columns; i++) {
            int64_t across = tn_averaged_taps(&shape->window.width, block->left + i, plan->counts_pads);
            tn_store_float(counts->values + i * shape->size, shape->working, (double)across);
        }
        counts->left = block->left;
    }

    const average_kernels *kernels = FOR_DTYPE(averages, shape->dtype);
    for (int64_t row = 0; row < block->rows; row++) {
        int64_t down = tn_averaged_taps(&shape->window.height, block->top + row, plan->counts_pads);
        kernels->divide(from_row(acc, row).data, block->columns, (double)down, counts->values);
    }
}

static void run_task(void *argument, int64_t task, int32_t worker) {
    const tn_call *call = argument;
    const pool_plan *plan = call->plan;
    const window_shape *shape = &plan->shape;
    const window_grid *grid = &plan->nchw.grid;
    char *memory = memory_of_task(&grid->memory, call->workspace, task, worker);

    tap_run run = nchw_start_task(shape, &plan->nchw, memory);
    column_counts counts = {.values = memory + plan->counts_offset, .left = -1};
    const double pad = plan->is_average ? 0 : -INFINITY;

    for (piece_range blocks = pieces_of_task(grid->tasks, task); blocks.first < blocks.end; blocks.first++) {
        window_block block = window_block_at(shape, grid, blocks.first);
        nchw_start_block(call->inputs[0], shape, &plan->nchw, &block, pad, &run);

        plan->reduce(&run);
        if (plan->is_average)
            divide_block(plan, &block, run.acc, &counts);

        tile_convert(typed(nchw_tile(call->outputs[0], shape->y, &block), shape->dtype),
                     typed_rows(run.acc, shape->working), block.rows, block.columns);
    }
}

static void run(const tn_call *call) {
    const pool_plan *plan = call->plan;
    run_tasks(call->host, plan->nchw.grid.tasks.count, run_task, (void *)call);
}

uint64_t prepare_pool_nchw(const tn_call *call, pool_plan *plan) {
    window_grid *grid = &plan->nchw.grid;
    nchw_prepare(&plan->shape, &plan->nchw);
    if (plan->is_average)
        plan->counts_offset = reserve(&grid->memory, grid->max_block.columns * plan->shape.size);

    plan->run = run;
    return share_blocks(call, &plan->shape, grid);
}
