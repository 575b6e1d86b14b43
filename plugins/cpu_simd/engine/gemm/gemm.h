/* The gemm engine: C = A B for a batch of matrices, where A is m x k and B is k x n. matmul, linear and conv
 * run on it. The operator supplies callbacks that pack A and B from any layout, and an epilogue.
 *
 *   for each block of C, mb x nc, shared among the threads                     gemm_run.c
 *     for k0 in steps of kc
 *       pack_b: kc x nc, as panels of nr columns, which stay in L2
 *       for m0 in steps of mc                     (a band of the block)
 *         pack_a: mc x kc, as rows
 *         macrokernel:                                                         tiled.c
 *           for each mr rows of A, which stay in L1
 *             for each panel of B
 *               for each K_BLOCK of kc
 *                 microkernel: acc[mr][nr] = 0, in registers
 *                              for each k: acc += A[mr][k] B[k][nr]
 *                              C = acc for the first K_BLOCK of k, and later C += acc
 *         epilogue, after the last k0, while the band of C is still in the cache
 *
 * The names are those of BLIS, but the caches have other roles. Each thread packs its own B, for its L2. A
 * stays row-major, so it can often be read in place, and the loop over rows is outside the loop over panels.
 * For a small m, a gemv kernel stands in for the macrokernel.
 *
 * gemm_plan.c chooses mb, nc and kc. kernel.h has the descriptor of a kernel, the unit of k and the order of
 * additions. */
#ifndef CPU_SIMD_GEMM_GEMM_H
#define CPU_SIMD_GEMM_GEMM_H

#include "kernel.h"

/* The largest mc: few enough rows that a band of C is still in the cache for its epilogue. It is a multiple
 * of every mr. */
enum { MC = 48 };

/* The vector multiply-adds that repay waking a thread. */
enum { MIN_TASK_WORK = 1 << 12 };

/* No length is 0. */
typedef struct gemm_problem {
    const gemm_kernel *kernel;
    gemm_method method;
    int64_t matrices, m, n, k;
    bool b_is_prepacked;
    bool buffers_a, buffers_b, buffers_c; /* Whether each needs room in the workspace. */
    int64_t scratch_per_line;             /* Bytes for the operator, per row and per column of a block. */
} gemm_problem;

/* n is cut at multiples of this. */
static inline int64_t n_unit(const gemm_problem *problem) {
    if (problem->method == GEMV_COL_MAJOR)
        return problem->kernel->lanes;
    return problem->kernel->nr;
}

typedef struct gemm_plan {
    gemm_problem problem;
    int64_t m_blocks, n_blocks; /* In each matrix. */
    task_split tasks;
    int64_t mb, nc, kc; /* Of the largest block. */
    task_memory memory;
    int64_t a_offset, b_offset, c_offset;
    bool c_is_cold; /* C is too large to be in the threads' L2 caches. */
    bool b_is_cold; /* B is too large to be in L3. */
} gemm_plan;

/* Returns the size of the workspace. */
#define gemm_prepare PER_ISA(gemm_prepare)
int64_t gemm_prepare(gemm_plan *plan, const gemm_problem *problem, int32_t threads);

/* The part of one matrix that a callback works on: mc rows from m0, nc columns from n0, and kc from k0.
 * pack_b and place_c get all the rows of a block, so their mc is up to mb. The other callbacks get one band.
 */
typedef struct gemm_block {
    int64_t matrix;
    int64_t m0, mc, n0, nc;
    int64_t k0, kc;
    bool is_first_band;

    /* The operator's scratch, from row m0 and from column n0. It lasts through all the k0 of a block. */
    char *row_scratch, *column_scratch;
} gemm_block;

/* Blocks are numbered in the order of matrix, m0 and n0. No k is set. */
#define gemm_block_at PER_ISA(gemm_block_at)
gemm_block gemm_block_at(const gemm_problem *problem, int64_t m_blocks, int64_t n_blocks, int64_t index);

/* Each callback gets `state`, and may be called from several threads at once. */
typedef struct gemm_callbacks {
    const void *state;

    /* These pack into `buffer`, in the formats of pack.h. If the problem asks for no buffer, `buffer` is NULL
     * and they return a view of the operand in place. */
    row_view (*pack_a)(const void *state, const gemm_block *band, char *buffer);
    b_view (*pack_b)(const void *state, const gemm_block *block, char *buffer);

    /* Optional. Replaces pack_a and the method's macrokernel, for an A that is not a matrix in memory. */
    void (*macrokernel)(const void *state, const gemm_block *band, const macrokernel_args *args);

    /* Where the block of C lies. Not called if the problem buffers C. */
    row_view (*place_c)(const void *state, const gemm_block *block);

    /* Optional. Called once for each band of C, when all of k has been added. */
    void (*epilogue)(const void *state, const gemm_block *band, row_view c);
} gemm_callbacks;

#define gemm_run PER_ISA(gemm_run)
void gemm_run(const tn_host *host, const gemm_plan *plan, const gemm_callbacks *callbacks, char *workspace);

#endif
