/* Choosing the blocks and tasks of a product. No choice here changes the bits of a result. */
#include "pack.h"
#include "gemm.h"

enum {
    /* A usual second-level cache for the ISA. A block of b, and the next as it arrives, take half of it. */
    CACHE_BYTES = VECTOR_BYTES == 64 ? 1 << 20 : 512 << 10,
    B_BLOCK_BYTES = CACHE_BYTES / 4,
    SUM_BLOCK_BYTES = 256 << 10,
    BUFFERED_SLICE_STEPS = 8 * BLOCK_STEPS,
};

/* What it costs to bring in a block, as a number of further rows and columns to multiply. */
enum { PACK_B_ROWS = 16, READ_B_ROWS = 6, READ_A_COLUMNS = 12 };

/* Threads that cut a row between them fight over the cache lines at the cuts. */
enum { SHARED_ROW_WORK = 500 };

typedef struct block_limits {
    int64_t rows, columns, steps;
} block_limits;

static block_limits limits_for_tiles(const product_problem *problem) {
    int64_t size = sum_size(problem->type);
    int64_t steps = min(problem->steps, problem->buffers_a ? BLOCK_STEPS : 2 * BLOCK_STEPS);
    block_limits most = {.steps = steps, .rows = problem->buffers_b ? 2048 : 384};
    most.columns = min(B_BLOCK_BYTES / steps, 4096) / size;
    if (problem->buffers_sums)
        most.rows = SUM_BLOCK_BYTES / size / min(most.columns, problem->columns) / TILE_ROWS * TILE_ROWS;
    most.rows = min(most.rows, 2048);
    return most;
}

static block_limits limits_for_few_rows(const product_problem *problem) {
    block_limits most = {.rows = problem->rows, .steps = problem->steps};
    if (problem->buffers_a)
        most.steps = min(most.steps, BUFFERED_SLICE_STEPS);
    if (problem->b_is_constant)
        most.columns = STRIP_VECTORS * lane_count(problem->type);
    else
        most.columns = STRIP_SUM_BYTES / sum_size(problem->type) / problem->rows;
    return most;
}

/* In multiply-adds of whole vectors. */
static double block_work(const product_problem *problem, int64_t rows, int64_t columns) {
    int64_t b_rows = problem->buffers_b ? PACK_B_ROWS : READ_B_ROWS;
    double vectors = (double)(columns + READ_A_COLUMNS) / (double)lane_count(problem->type);
    return (double)(rows + b_rows) * vectors * (double)problem->steps;
}

/* The time until the busiest thread is done. */
static double finishing_time(const product_problem *problem, int64_t row_blocks, int64_t column_blocks,
                             int64_t threads) {
    int64_t rows = piece_start(problem->rows, 1, row_blocks, 1);
    int64_t columns = piece_start(problem->columns, column_unit(problem), column_blocks, 1);
    int64_t turns = divide_up(problem->matrices * row_blocks * column_blocks, threads);
    double time = (double)turns * block_work(problem, rows, columns);
    if (problem->matrices * row_blocks < threads)
        time += (double)(rows * divide_up(problem->steps, 2L * BLOCK_STEPS) * SHARED_ROW_WORK);
    return time;
}

/* Tries a few more blocks than the caches ask for, to find a number that keeps all threads busy. */
static void balance_blocks(product_plan *plan, int64_t threads) {
    const product_problem *problem = &plan->problem;
    int64_t max_row_blocks = problem->method == BY_TILES ? divide_up(problem->rows, TILE_ROWS) : 1;
    int64_t min_row_blocks = plan->row_blocks;
    int64_t max_column_blocks =
        min(divide_up(problem->columns, column_unit(problem)), plan->column_blocks + threads - 1);
    double best = INFINITY;
    for (int64_t column_blocks = plan->column_blocks; column_blocks <= max_column_blocks; column_blocks++) {
        int64_t filling = threads / (problem->matrices * column_blocks);
        const int64_t choices[] = {min_row_blocks, filling, divide_up(min_row_blocks, threads) * threads};
        for (size_t i = 0; i < sizeof choices / sizeof *choices; i++) {
            int64_t row_blocks = min(max(choices[i], min_row_blocks), max_row_blocks);
            double time = finishing_time(problem, row_blocks, column_blocks, threads);
            if (time >= best)
                continue;
            best = time;
            plan->row_blocks = row_blocks;
            plan->column_blocks = column_blocks;
        }
    }
}

static void choose_blocks(product_plan *plan, int64_t threads) {
    const product_problem *problem = &plan->problem;
    block_limits most =
        problem->method == BY_TILES ? limits_for_tiles(problem) : limits_for_few_rows(problem);
    int64_t unit = column_unit(problem);
    plan->slice_steps = most.steps;
    plan->row_blocks = divide_up(problem->rows, most.rows);
    plan->column_blocks = divide_up(divide_up(problem->columns, unit), most.columns / unit);

    double work = (double)problem->matrices * block_work(problem, problem->rows, problem->columns);
    threads = (int64_t)fmax(1, fmin((double)threads, work / MIN_TASK_WORK));
    if (threads > 1)
        balance_blocks(plan, threads);
    int64_t blocks = problem->matrices * plan->row_blocks * plan->column_blocks;
    plan->max_rows = piece_start(problem->rows, 1, plan->row_blocks, 1);
    plan->max_columns = piece_start(problem->columns, unit, plan->column_blocks, 1);

    plan->tasks = split_large_pieces(threads, blocks, work / MIN_TASK_WORK);
}

int64_t product_prepare(product_plan *plan, const product_problem *problem, int32_t threads) {
    *plan = (product_plan){.problem = *problem};
    choose_blocks(plan, threads);
    product_type type = problem->type;
    reserve(&plan->memory, (plan->max_rows + plan->max_columns + LANES32) * problem->extra_per_line);
    if (problem->buffers_a)
        plan->a_offset = reserve(&plan->memory,
                                 min(plan->max_rows, BAND_ROWS) * packed_row_stride(type, plan->slice_steps));
    if (problem->buffers_b)
        plan->b_offset =
            reserve(&plan->memory, packed_panels_size(widened(type), plan->slice_steps, plan->max_columns));
    if (problem->buffers_sums)
        plan->sums_offset = reserve(&plan->memory, plan->max_rows * sum_row_stride(type, plan->max_columns));
    double sum_bytes = (double)(problem->matrices * problem->rows * problem->columns * sum_size(type));
    plan->sums_are_far = !problem->buffers_sums && sum_bytes > (double)threads * CACHE_BYTES / 2;
    return (int64_t)share_memory(&plan->memory, plan->tasks.count, threads);
}
