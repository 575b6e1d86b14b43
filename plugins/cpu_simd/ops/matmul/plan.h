/* The plan of a matrix multiplication, and its paths: general.c, small_batch.c, dots.c and fixed_point.c. */
#ifndef CPU_SIMD_MATMUL_PLAN_H
#define CPU_SIMD_MATMUL_PLAN_H

#include "../../engine/fixed/product.h"
#include "shape.h"

typedef struct general_plan {
    gemm_plan gemm;
    weights_format weights;
    bool has_zero[MAX_OPERANDS]; /* For A and B: whether the operand has a zero point, once it is packed. */
} general_plan;

/* A chunk is what is multiplied at once: some matrices along the first batch axis, or some rows of one
 * matrix. */
typedef struct batch_plan {
    int64_t chunk_matrices, chunk_rows;
    int64_t matrix_chunks, row_chunks;
    int64_t outer_count; /* The places on the other batch axes. */
    bool outer_first;    /* The other batch axes are walked faster than the first, as they lie closer in y. */
    task_split tasks;
} batch_plan;

/* A group fills the lanes with whole dot products, or under split-k with K_BLOCKs of a single dot product. */
typedef struct dots_plan {
    axis_list dots;
    bool splits_k;
    int64_t count, k_blocks, groups_per_dot;
    task_split tasks;
} dots_plan;

typedef struct matmul_plan {
    void (*run)(const tn_call *call);
    matmul_shape shape;
    bool has_weights; /* B is a prepacked constant. */
    fixed_plan fixed; /* Beside `general`, whose callbacks it uses. */
    union {
        general_plan general;
        batch_plan batch;
        dots_plan dots;
    };
} matmul_plan;

/* Whether weights are narrow shows only once they are packed, so the run chooses between two plans. */
typedef struct plan_pair {
    matmul_plan usual, for_narrow_weights;
} plan_pair;

/* Fills zeroed plans, and sets the size of the workspace. */
#define plan_matmul PER_ISA(matmul_plan_matmul)
tn_status plan_matmul(const tn_call *call, tn_prepared *prepared, input_indices indices, plan_pair *plans);

/* The call's plan is a plan_pair. */
#define run_matmul PER_ISA(matmul_run_matmul)
tn_status run_matmul(const tn_call *call);

/* ---- The paths. Each fills its part of the plan, and returns the size of its workspace. ---- */

/* Any shape, through the gemm engine. */
#define prepare_general PER_ISA(matmul_prepare_general)
int64_t prepare_general(const tn_call *call, matmul_plan *plan);

/* For an empty inner axis. It needs no workspace. */
#define prepare_without_depth PER_ISA(matmul_prepare_without_depth)
void prepare_without_depth(matmul_plan *plan);

/* For a B of at most SMALL_SIDE on each side, and no epilogue. */
enum { SMALL_SIDE = 32 };
#define prepare_small_batch PER_ISA(matmul_prepare_small_batch)
int64_t prepare_small_batch(const tn_call *call, matmul_plan *plan);

/* For very few outputs in each matrix, and no epilogue. Not for int8. */
#define prepare_dots PER_ISA(matmul_prepare_dots)
int64_t prepare_dots(const tn_call *call, matmul_plan *plan);

/* For `precision = reduced`. Where that does not apply, this leaves the plan without a `run`. It sets the
 * size of the workspace itself. */
#define prepare_fixed_point PER_ISA(matmul_prepare_fixed_point)
tn_status prepare_fixed_point(const tn_call *call, tn_prepared *prepared, matmul_plan *plan);

/* ---- The parts of the general path, for an operator that replaces some of them ---- */

/* The state of the general path's callbacks. */
typedef struct matmul_job {
    const tn_call *call;
    const matmul_shape *shape;
    const general_plan *plan;
    bool has_weights;
    position start;
} matmul_job;

#define general_problem PER_ISA(matmul_general_problem)
gemm_problem general_problem(const matmul_plan *plan, gemm_method method);

/* Fills the job of a call whose plan starts with a matmul_plan, and returns callbacks on that job. */
#define general_callbacks PER_ISA(matmul_general_callbacks)
gemm_callbacks general_callbacks(const tn_call *call, matmul_job *job);

/* ---- Storing rows of C to y at `place`. C may be y itself, and may be overwritten. ---- */

/* Through the operator's scales and epilogue, if it has them. */
#define store_rows PER_ISA(matmul_store_rows)
void store_rows(const tn_call *call, position place, row_view c, int64_t rows, int64_t columns);

/* For a C of floats, through the bias, the activation and the residual. */
#define store_through_epilogue PER_ISA(matmul_store_through_epilogue)
void store_through_epilogue(const tn_call *call, const matmul_shape *shape, position place, row_view c,
                            int64_t rows, int64_t columns);

#endif
