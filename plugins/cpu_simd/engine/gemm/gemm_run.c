/* The outer loops of a gemm, down to the macrokernel. gemm.h shows the whole nest. */
#include "gemm.h"
#include "pack.h"

typedef struct gemm_job {
    const gemm_plan *plan;
    const gemm_callbacks *callbacks;
    char *workspace;
} gemm_job;

/* NULL for a buffer that the problem did not ask for. */
static char *buffer_at(char *memory, bool exists, int64_t offset) {
    return exists ? memory + offset : NULL;
}

/* MC, or less where the last band would be left with fewer than mr rows. */
static int64_t next_mc(int64_t rows_left, int64_t mr) {
    if (rows_left <= MC)
        return rows_left;
    return rows_left < MC + mr ? MC - mr : MC;
}

/* Packs the block's B for one k0, and runs the loop over m0. */
static void multiply_bands(const gemm_job *job, const gemm_block *block, row_view c, char *memory) {
    const gemm_plan *plan = job->plan;
    const gemm_problem *problem = &plan->problem;
    const gemm_callbacks *callbacks = job->callbacks;
    const bool is_last_k0 = block->k0 + block->kc == problem->k;

    macrokernel_args args = {
        .kernel = problem->kernel,
        .nc = block->nc,
        .kc = block->kc,
        .b =
            callbacks->pack_b(callbacks->state, block, buffer_at(memory, problem->buffers_b, plan->b_offset)),
        .c = c,
        .c_is_cold = plan->c_is_cold,
        .b_is_cold = plan->b_is_cold,
        .accumulates = block->k0 > 0,
    };

    gemm_block band = *block;
    for (int64_t done = 0; done < block->mc; done += band.mc) {
        band.m0 = block->m0 + done;
        band.mc = args.mc = next_mc(block->mc - done, problem->kernel->mr);
        band.is_first_band = done == 0;
        band.row_scratch =
            buffer_at(block->row_scratch, problem->scratch_per_line, done * problem->scratch_per_line);
        args.c = from_row(c, done);

        if (callbacks->macrokernel) {
            callbacks->macrokernel(callbacks->state, &band, &args);
        } else {
            char *buffer = buffer_at(memory, problem->buffers_a, plan->a_offset);
            args.a = callbacks->pack_a(callbacks->state, &band, buffer);
            run_macrokernel(problem->method, &args);
        }
        if (is_last_k0 && callbacks->epilogue)
            callbacks->epilogue(callbacks->state, &band, args.c);

        /* Only the first band prefetches the next block of B. */
        args.b.next.data = NULL;
    }
}

gemm_block gemm_block_at(const gemm_problem *problem, int64_t m_blocks, int64_t n_blocks, int64_t index) {
    int64_t n_index = index % n_blocks;
    int64_t m_index = index / n_blocks % m_blocks;

    gemm_block block = {
        .matrix = index / n_blocks / m_blocks,
        .m0 = piece_start(problem->m, 1, m_blocks, m_index),
        .n0 = piece_start(problem->n, n_unit(problem), n_blocks, n_index),
    };
    block.mc = piece_start(problem->m, 1, m_blocks, m_index + 1) - block.m0;
    block.nc = piece_start(problem->n, n_unit(problem), n_blocks, n_index + 1) - block.n0;
    return block;
}

/* The loop over k0. */
static void multiply_block(const gemm_job *job, int64_t index, char *memory) {
    const gemm_plan *plan = job->plan;
    const gemm_problem *problem = &plan->problem;
    gemm_block block = gemm_block_at(problem, plan->m_blocks, plan->n_blocks, index);
    block.row_scratch = buffer_at(memory, problem->scratch_per_line, 0);
    block.column_scratch = buffer_at(memory, problem->scratch_per_line, plan->mb * problem->scratch_per_line);

    row_view c;
    if (problem->buffers_c)
        c = (row_view){.data = memory + plan->c_offset,
                       .stride = buffered_c_stride(problem->kernel, block.nc)};
    else
        c = job->callbacks->place_c(job->callbacks->state, &block);

    for (; block.k0 < problem->k; block.k0 += plan->kc) {
        block.kc = min(problem->k - block.k0, plan->kc);
        multiply_bands(job, &block, c, memory);
    }
}

static void run_task(void *argument, int64_t task, int32_t worker) {
    const gemm_job *job = argument;
    const gemm_plan *plan = job->plan;
    char *memory = memory_of_task(&plan->memory, job->workspace, task, worker);

    for (piece_range blocks = pieces_of_task(plan->tasks, task); blocks.first < blocks.end; blocks.first++)
        multiply_block(job, blocks.first, memory);
}

void gemm_run(const tn_host *host, const gemm_plan *plan, const gemm_callbacks *callbacks, char *workspace) {
    gemm_job job = {.plan = plan, .callbacks = callbacks, .workspace = workspace};
    run_tasks(host, plan->tasks.count, run_task, &job);
}
