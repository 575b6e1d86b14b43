/* The product engine. It cuts a batch of products into blocks that fit the caches, and shares those among
 * tasks. An operator feeds it the factors, block by block, and finishes each block of sums while that is
 * still in the cache. pack.h has the usual ways to feed it. */
#ifndef CPU_SIMD_ENGINE_GEMM_GEMM_H
#define CPU_SIMD_ENGINE_GEMM_GEMM_H

#include "macrokernel.h"

/* Which function of block.h multiplies the blocks. */
typedef enum product_method { BY_TILES, BY_STRIPS, BY_COLUMNS } product_method;

static inline void multiply_block_by(product_method method, const block_product *block) {
    if (method == BY_TILES)
        multiply_by_tiles(block);
    else if (method == BY_STRIPS)
        multiply_by_strips(block);
    else
        multiply_by_columns(block);
}

/* The rows that are fed and finished at once. */
enum { BAND_ROWS = 8 * TILE_ROWS };

/* No length is 0. */
typedef struct product_problem {
    product_type type;
    product_method method;
    int64_t matrices, rows, columns, steps;
    bool b_is_constant;                      /* It was packed beforehand. */
    bool buffers_a, buffers_b, buffers_sums; /* Whether each needs room in the workspace. */
    int64_t extra_per_line; /* The operator's own bytes, for each row and column of a block. */
} product_problem;

typedef struct product_plan {
    product_problem problem;
    int64_t row_blocks, column_blocks;
    task_split tasks;
    int64_t max_rows, max_columns, slice_steps; /* Of a block, and of what is fed at once. */
    task_memory memory;
    int64_t a_offset, b_offset, sums_offset;
    bool sums_are_far;
} product_plan;

/* Returns the size of the workspace. */
#define product_prepare PER_ISA(product_prepare)
int64_t product_prepare(product_plan *plan, const product_problem *problem, int32_t threads);

/* Rows and columns of one matrix of the batch, and the steps that are being taken. */
typedef struct product_block {
    int64_t matrix;
    int64_t top, rows, left, columns;
    int64_t first_step, steps;
    bool is_first_band;
    char *row_extra,
        *column_extra; /* The operator's own, from `top` and from `left`. They last for all steps. */
} product_block;

/* Each function gets the operator's `state`, and may be called from several threads at once. */
typedef struct product_operands {
    const void *state;

    /* A feed gives the block where it lies, or packs it into `buffer`, which is as pack.h wants it. */
    row_view (*feed_a)(const void *state, const product_block *block, char *buffer);
    b_view (*feed_b)(const void *state, const product_block *block, char *buffer);

    /* Optional. Multiplies a band in place of feed_a and the method, for an a that is not a matrix. */
    void (*multiply)(const void *state, const product_block *band, const block_product *product);

    /* Where the sums go, unless they are buffered. */
    row_view (*place_sums)(const void *state, const product_block *block);

    /* Optional. Called once for each band of sums, when they are whole. */
    void (*finish)(const void *state, const product_block *block, row_view sums);
} product_operands;

#define product_run PER_ISA(product_run)
void product_run(const tn_host *host, const product_plan *plan, const product_operands *operands,
                 char *workspace);

/* The multiply-adds of whole vectors that repay waking a thread. */
enum { MIN_TASK_WORK = 1 << 12 };

/* Columns are cut at multiples of this. */
static inline int64_t column_unit(const product_problem *problem) {
    if (problem->method == BY_COLUMNS)
        return lane_count(problem->type);
    return panel_columns(problem->type);
}

#endif
