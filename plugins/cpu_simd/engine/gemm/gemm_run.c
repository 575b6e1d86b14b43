/* The loops over a product's blocks. */
#include "pack.h"
#include "gemm.h"

typedef struct product_job {
    const product_plan *plan;
    const product_operands *operands;
    char *workspace;
} product_job;

/* NULL for a buffer that the problem did not ask for. */
static char *buffer_at(char *memory, bool exists, int64_t offset) {
    return exists ? memory + offset : NULL;
}

/* The last band is not left with less than a tile. */
static int64_t band_height(int64_t rows_left) {
    if (rows_left <= BAND_ROWS)
        return rows_left;
    return rows_left < BAND_ROWS + TILE_ROWS ? BAND_ROWS - TILE_ROWS : BAND_ROWS;
}

/* Takes the block's steps for all of its rows, a band at a time. */
static void multiply_slice(const product_job *job, const product_block *block, row_view sums, char *memory) {
    const product_plan *plan = job->plan;
    const product_problem *problem = &plan->problem;
    const product_operands *operands = job->operands;
    block_product product = {
        .type = problem->type,
        .columns = block->columns,
        .steps = block->steps,
        .b = operands->feed_b(operands->state, block, buffer_at(memory, problem->buffers_b, plan->b_offset)),
        .sums = sums,
        .sums_are_far = plan->sums_are_far,
        .continues = block->first_step > 0,
    };
    bool is_last = block->first_step + block->steps == problem->steps;
    product_block band = *block;
    for (int64_t done = 0; done < block->rows; done += band.rows) {
        band.top = block->top + done;
        band.is_first_band = done == 0;
        band.rows = product.rows = band_height(block->rows - done);
        band.row_extra = buffer_at(block->row_extra, problem->extra_per_line, done * problem->extra_per_line);
        product.sums.data = sums.data + done * sums.stride;
        if (operands->multiply) {
            operands->multiply(operands->state, &band, &product);
        } else {
            product.a = operands->feed_a(operands->state, &band,
                                         buffer_at(memory, problem->buffers_a, plan->a_offset));
            multiply_block_by(problem->method, &product);
        }
        if (is_last && operands->finish)
            operands->finish(operands->state, &band, product.sums);
        product.b.next = NULL;
    }
}

static product_block block_at(const product_plan *plan, int64_t index) {
    const product_problem *problem = &plan->problem;
    int64_t across = index % plan->column_blocks;
    int64_t down = index / plan->column_blocks % plan->row_blocks;
    product_block block = {
        .matrix = index / plan->column_blocks / plan->row_blocks,
        .top = piece_start(problem->rows, 1, plan->row_blocks, down),
        .left = piece_start(problem->columns, column_unit(problem), plan->column_blocks, across),
    };
    block.rows = piece_start(problem->rows, 1, plan->row_blocks, down + 1) - block.top;
    block.columns =
        piece_start(problem->columns, column_unit(problem), plan->column_blocks, across + 1) - block.left;
    return block;
}

static void multiply_block(const product_job *job, int64_t index, char *memory) {
    const product_plan *plan = job->plan;
    const product_problem *problem = &plan->problem;
    product_block block = block_at(plan, index);
    block.row_extra = buffer_at(memory, problem->extra_per_line, 0);
    block.column_extra = buffer_at(memory, problem->extra_per_line, plan->max_rows * problem->extra_per_line);
    row_view sums;
    if (problem->buffers_sums)
        sums = (row_view){.data = memory + plan->sums_offset,
                          .stride = sum_row_stride(problem->type, block.columns)};
    else
        sums = job->operands->place_sums(job->operands->state, &block);
    for (; block.first_step < problem->steps; block.first_step += plan->slice_steps) {
        block.steps = min(problem->steps - block.first_step, plan->slice_steps);
        multiply_slice(job, &block, sums, memory);
    }
}

static void run_task(void *argument, int64_t task, int32_t worker) {
    const product_job *job = argument;
    const product_plan *plan = job->plan;
    char *memory = memory_of_task(&plan->memory, job->workspace, task, worker);
    for (piece_range blocks = pieces_of_task(plan->tasks, task); blocks.first < blocks.end; blocks.first++)
        multiply_block(job, blocks.first, memory);
}

void product_run(const tn_host *host, const product_plan *plan, const product_operands *operands,
                 char *workspace) {
    product_job job = {.plan = plan, .operands = operands, .workspace = workspace};
    run_tasks(host, plan->tasks.count, run_task, &job);
}
