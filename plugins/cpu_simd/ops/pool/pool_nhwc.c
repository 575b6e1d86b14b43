/* Pooling with a channel in each lane. engine/window/nhwc.h shows the loops. */
#include "../../engine/converted.h"
#include "pool.h"

/* All windows of the run that starts at this pixel have the same count of taps. */
static void divide_run(const pool_plan *plan, const tap_run *run, int64_t row, int64_t column) {
    const tn_window *window = &plan->shape.window;
    const average_kernels *kernels = FOR_DTYPE(averages, plan->shape.dtype);
    double count = (double)tn_averaged_taps(&window->height, row, plan->counts_pads) *
                   (double)tn_averaged_taps(&window->width, column, plan->counts_pads);

    for (int64_t i = 0; i < run->rows; i++)
        kernels->divide(from_row(run->acc, i).data, run->lanes, count, NULL);
}

static void store_block(const tn_tensor *y, const nhwc_work *work) {
    const window_shape *shape = work->shape;
    const window_block *block = work->block;
    int64_t rows_at_once = rows_join(shape->y, block->rows, block->columns) ? block->rows : 1;

    for (window_block part = *block; part.top < block->top + block->rows; part.top += rows_at_once)
        tile_convert(typed(nhwc_tile(y, shape->y, &part), shape->dtype),
                     typed_rows(nhwc_row(&work->acc, part.top), shape->working),
                     rows_at_once * block->columns, block->channels);
}

static void pool_block(const tn_call *call, const window_block *block, char *memory) {
    const pool_plan *plan = call->plan;
    nhwc_work work = nhwc_start_block(call, &plan->shape, &plan->nhwc, block, memory);

    for (int64_t row = block->top; row < block->top + block->rows; row++)
        for (int64_t column = block->left; column < block->left + block->columns; column += work.run.rows) {
            nhwc_find_run(&work, row, column, 0);
            plan->reduce(&work.run);
            if (plan->is_average)
                divide_run(plan, &work.run, row, column);
        }

    if (!plan->nhwc.acc_is_y)
        store_block(call->outputs[0], &work);
}

static void run_task(void *argument, int64_t task, int32_t worker) {
    const tn_call *call = argument;
    const pool_plan *plan = call->plan;
    const window_grid *grid = &plan->nhwc.grid;
    char *memory = memory_of_task(&grid->memory, call->workspace, task, worker);

    for (piece_range blocks = pieces_of_task(grid->tasks, task); blocks.first < blocks.end; blocks.first++) {
        window_block block = window_block_at(&plan->shape, grid, blocks.first);
        pool_block(call, &block, memory);
    }
}

static void run(const tn_call *call) {
    const pool_plan *plan = call->plan;
    run_tasks(call->host, plan->nhwc.grid.tasks.count, run_task, (void *)call);
}

uint64_t prepare_pool_nhwc(const tn_call *call, pool_plan *plan) {
    nhwc_prepare(call, &plan->shape, &plan->nhwc);
    plan->run = run;
    return share_blocks(call, &plan->shape, &plan->nhwc.grid);
}
