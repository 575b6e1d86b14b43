/* A gemm in fixed point, on the callbacks of one in f32. Converting A costs more than packing it, so each
 * block converts its rows once, and then sweeps over its columns:
 *
 *   unless B is a constant: pack all of B into the workspace
 *   for each block of C, shared among the threads
 *     for each chunk: pack_a, and quantize_rows
 *     for each strip of columns, whose chunk of B stays in L2
 *       for each chunk: the macrokernel
 *       the epilogue
 */
#ifndef CPU_SIMD_FIXED_PRODUCT_H
#define CPU_SIMD_FIXED_PRODUCT_H

#include "fixed.h"

typedef struct fixed_plan {
    gemm_problem problem; /* In f32. If B is prepacked, it is so in fixed point. */
    fixed_format format;
    int64_t m_blocks, n_blocks;
    task_split tasks;
    task_memory memory;
    struct {
        int64_t staged_a, a, c;
    } offsets;
    int64_t b_offset; /* In the workspace. */
} fixed_plan;

/* Returns the size of the workspace. */
#define fixed_prepare PER_ISA(fixed_prepare)
int64_t fixed_prepare(fixed_plan *plan, const gemm_problem *problem, const gemm_kernel *kernel,
                      int32_t threads);

/* Declares the plan's precision. If B is prepacked, this also asks for the form, of which the caller gives
 * the input, the name and `pack`. The form has lost bits, so it has no unpack, and the host keeps the
 * original. */
#define fixed_declare PER_ISA(fixed_declare)
tn_status fixed_declare(const tn_call *call, tn_prepared *prepared, const fixed_plan *plan, tn_form form);

/* Packs every matrix of B from the callbacks' pack_b, which always gets a buffer. */
#define fixed_pack_b PER_ISA(fixed_pack_b)
void fixed_pack_b(const tn_host *host, const fixed_plan *plan, const gemm_callbacks *callbacks, char *b);

/* `form` is not read unless B is prepacked. */
#define fixed_run PER_ISA(fixed_run)
void fixed_run(const tn_host *host, const fixed_plan *plan, const gemm_callbacks *callbacks, const char *form,
               char *workspace);

#endif
