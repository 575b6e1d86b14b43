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

static void reduce_windows(const pool_plan *plan, nhwc_work work) {
    const window_block *block = work.block;
    for (int64_t row = block->top; row < block->top + block->rows; row++)
        for (int64_t column = block->left; column < block->left + block->columns; column += work.run.rows) {
            nhwc_find_run(&work, row, column, 0);
            plan->reduce(&work.run);
            if (plan->is_average)
                divide_run(plan, &work.run, row, column);
        }
}

static tn_window_axis single_taps(int64_t length) {
    return (tn_window_axis){.length = length, .windows = length, .taps = 1, .stride = 1, .dilation = 1};
}

/* The maxima across, for each row of x that the block covers, and then the maxima of those down. */
static void reduce_separably(const pool_plan *plan, const nhwc_work *work, char *buffer) {
    const window_block *block = work->block;
    const tn_range rows = covered_by(&plan->shape.window.height, block->top, block->rows);
    nhwc_region maxima = {.data = buffer,
                          .top = rows.first,
                          .left = block->left,
                          .column_stride = block->channels * plan->shape.size};
    maxima.row_stride = block->columns * maxima.column_stride;

    window_shape of_rows = plan->shape;
    of_rows.window.height = single_taps(of_rows.window.height.length);
    window_block covered = *block;
    covered.top = rows.first;
    covered.rows = rows.end - rows.first;
    nhwc_work across = *work;
    across.shape = &of_rows;
    across.block = &covered;
    across.acc = maxima;
    reduce_windows(plan, across);

    window_shape of_columns = plan->shape;
    of_columns.window.width = single_taps(of_columns.window.width.windows);
    nhwc_work down = *work;
    down.shape = &of_columns;
    down.x = maxima;
    down.unpadded = tn_whole_windows(&of_columns.window.width);
    down.run.x = (row_view){.data = maxima.data, .stride = maxima.column_stride};
    reduce_windows(plan, down);
}

static void pool_block(const tn_call *call, const window_block *block, char *memory) {
    const pool_plan *plan = call->plan;
    nhwc_work work = nhwc_start_block(call, &plan->shape, &plan->nhwc, block, memory);
    if (plan->is_separated)
        reduce_separably(plan, &work, memory + plan->maxima_offset);
    else
        reduce_windows(plan, work);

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

/* A maximum is exact in any order. Two passes must save half of the taps, to repay the buffer between them.
 */
static void choose_separation(pool_plan *plan) {
    const tn_window_axis *height = &plan->shape.window.height, *width = &plan->shape.window.width;
    const window_block *block = &plan->nhwc.grid.max_block;
    const int64_t rows = min(tn_window_span(height, block->rows), height->length);
    const double taps_down = (double)min(height->taps, height->length),
                 taps_across = (double)min(width->taps, width->length);
    const double in_one_pass = (double)block->rows * taps_down * taps_across;
    const double in_two_passes = (double)rows * taps_across + (double)block->rows * taps_down;

    plan->is_separated = !plan->is_average && 2 * in_two_passes < in_one_pass;
    if (plan->is_separated)
        plan->maxima_offset =
            reserve(&plan->nhwc.grid.memory, rows * block->columns * block->channels * plan->shape.size);
}

uint64_t prepare_pool_nhwc(const tn_call *call, pool_plan *plan) {
    nhwc_prepare(call, &plan->shape, &plan->nhwc);
    choose_separation(plan);
    plan->run = run;
    return share_blocks(call, &plan->shape, &plan->nhwc.grid);
}
