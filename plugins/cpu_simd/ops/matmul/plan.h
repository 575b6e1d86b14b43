/* The three paths of a product. Each prepare fills its part of a plan whose shape is final, and returns the
 * size of its workspace. */
#ifndef CPU_SIMD_MATMUL_PLAN_H
#define CPU_SIMD_MATMUL_PLAN_H

#include "../../engine/gemm/weights.h"
#include "shape.h"

typedef struct blocks_plan {
    product_plan product;
    weights_layout weights;
    bool has_zero[MAX_OPERANDS]; /* Of LEFT and RIGHT, once they are packed. */
} blocks_plan;

/* A chunk is what is multiplied at once: some matrices, or some rows of one. */
typedef struct batch_plan {
    int64_t chunk_matrices, chunk_rows;
    int64_t matrix_chunks, row_chunks, outer_count;
    bool outer_first; /* The first batch axis is not the innermost in memory. */
    task_split tasks;
} batch_plan;

/* A group fills the lanes: with whole dot products, or if those are few and long, with blocks of one. */
typedef struct dots_plan {
    axis_list dots;
    bool is_split;
    int64_t count, blocks, groups_per_dot;
    task_split tasks;
} dots_plan;

typedef struct matmul_plan {
    void (*run)(const tn_call *call);
    matmul_shape shape;
    bool has_weights; /* The right factor is a packed constant. */
    union {
        blocks_plan blocks;
        batch_plan batch;
        dots_plan dots;
    };
} matmul_plan;

/* Whether 8-bit weights are narrow shows only once they are packed, so the run chooses. */
typedef struct plan_pair {
    matmul_plan usual, for_narrow_weights;
} plan_pair;

/* Fills zeroed plans, and sets the size of the workspace. */
#define plan_matmul PER_ISA(matmul_plan_matmul)
tn_status plan_matmul(const tn_call *call, tn_prepared *prepared, further_inputs further, plan_pair *plans);

/* The call's plan is a plan_pair. */
#define run_matmul PER_ISA(matmul_run_matmul)
tn_status run_matmul(const tn_call *call);

/* Takes rows of floats through the bias, the activation and the residual, and into y at `place`. */
#define store_layer_rows PER_ISA(matmul_store_layer_rows)
void store_layer_rows(const tn_call *call, const matmul_shape *shape, position place, row_view sums,
                      int64_t rows, int64_t columns);

/* Takes whole sums through any ending, and into y at `place`. They may be there already, and are overwritten.
 */
#define store_rows PER_ISA(matmul_store_rows)
void store_rows(const tn_call *call, position place, row_view sums, int64_t rows, int64_t columns);

/* Any product, through the engine. */
#define prepare_blocks PER_ISA(matmul_prepare_blocks)
int64_t prepare_blocks(const tn_call *call, matmul_plan *plan);

/* For a right factor of at most SMALL_SIDE on each side. */
enum { SMALL_SIDE = 32 };
#define prepare_small_batch PER_ISA(matmul_prepare_small_batch)
int64_t prepare_small_batch(const tn_call *call, matmul_plan *plan);

/* For very few rows and columns. Not for 8-bit products. */
#define prepare_dots PER_ISA(matmul_prepare_dots)
int64_t prepare_dots(const tn_call *call, matmul_plan *plan);

#endif
