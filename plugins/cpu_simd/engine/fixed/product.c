#include "product.h"

#include "../gemm/pack.h"

enum {
    /* A strip's chunk of B, and the next as it is prefetched, take half of a usual L2. */
    STRIP_COLUMNS = 16 * LANES32,

    /* Each block reads its columns of B afresh, so blocks are tall. Their rows of A should stay in L2. */
    A_BLOCK_BYTES = 6144 * VECTOR_BYTES,
    MIN_BLOCK_ROWS = 2 * MC,
    MAX_BLOCK_ROWS = 4 * MC,

    /* The cost model counts bringing in an operand as so many further rows or columns to multiply. */
    READ_B_ROWS = 8,
    CONVERT_A_COLUMNS = 16,
};

/* ---- The plan ---- */

/* In vector multiply-adds. */
static double block_work(const fixed_plan *plan, int64_t m_blocks, int64_t n_blocks) {
    const gemm_problem *problem = &plan->problem;
    int64_t mb = piece_start(problem->m, 1, m_blocks, 1);
    int64_t nc = piece_start(problem->n, plan->format.panels.kernel->nr, n_blocks, 1);
    return (double)(mb + READ_B_ROWS) * (double)(nc + CONVERT_A_COLUMNS) * (double)problem->k /
           CHUNK_DEPTH_UNIT;
}

/* Threads share the rows or the columns, whichever leaves the busiest with less work. */
static void choose_blocks(fixed_plan *plan, int64_t threads) {
    const gemm_problem *problem = &plan->problem;
    const gemm_kernel *kernel = plan->format.panels.kernel;
    int64_t max_rows = min(max(A_BLOCK_BYTES / plan->format.row_bytes, MIN_BLOCK_ROWS), MAX_BLOCK_ROWS);
    int64_t fewest = divide_up(problem->m, max_rows);
    double work = (double)problem->matrices * block_work(plan, 1, 1) / MIN_TASK_WORK;
    threads = (int64_t)fmax(1, fmin((double)threads, work));

    double best = INFINITY;
    for (int64_t n_blocks = 1; n_blocks <= min(threads, divide_up(problem->n, kernel->nr)); n_blocks++) {
        int64_t sharing_rows = max(threads / (problem->matrices * n_blocks), 1);
        int64_t m_blocks = min(round_up(fewest, sharing_rows), divide_up(problem->m, kernel->mr));
        int64_t blocks_per_thread = divide_up(problem->matrices * m_blocks * n_blocks, threads);
        double makespan = (double)blocks_per_thread * block_work(plan, m_blocks, n_blocks);
        if (makespan >= best)
            continue;
        best = makespan;
        plan->m_blocks = m_blocks;
        plan->n_blocks = n_blocks;
    }
    plan->tasks = split_large_pieces(threads, problem->matrices * plan->m_blocks * plan->n_blocks, work);
}

int64_t fixed_prepare(fixed_plan *plan, const gemm_problem *problem, const gemm_kernel *kernel,
                      int32_t threads) {
    *plan = (fixed_plan){.problem = *problem, .format = fixed_format_of(kernel, 1, problem->k, problem->n)};
    choose_blocks(plan, threads);

    int64_t mb = piece_start(problem->m, 1, plan->m_blocks, 1);
    if (problem->buffers_a)
        plan->offsets.staged_a =
            reserve(&plan->memory, LANES32 * packed_a_stride(problem->kernel, plan->format.chunk_depth));
    plan->offsets.a = reserve(&plan->memory, mb * plan->format.row_bytes);
    if (problem->buffers_c)
        plan->offsets.c = reserve(&plan->memory, mb * buffered_c_stride(kernel, STRIP_COLUMNS));

    plan->b_offset = (int64_t)share_memory(&plan->memory, plan->tasks.count, threads);
    return plan->b_offset + (problem->b_is_prepacked ? 0 : problem->matrices * plan->format.bytes);
}

tn_status fixed_declare(const tn_call *call, tn_prepared *prepared, const fixed_plan *plan, tn_form form) {
    tn_status status = declare_fixed_point(call, prepared);
    if (status != TN_OK || !plan->problem.b_is_prepacked)
        return status;

    form.size = sizeof form;
    form.bytes = (uint64_t)(plan->problem.matrices * plan->format.bytes);
    return prepared->use_form(prepared, &form);
}

/* ---- The run ---- */

typedef struct fixed_job {
    const fixed_plan *plan;
    const gemm_callbacks *callbacks;
    char *b, *workspace;
} fixed_job;

static void pack_task(void *argument, int64_t task, UNUSED int32_t worker) {
    const fixed_job *job = argument;
    const fixed_format *format = &job->plan->format;
    panel_source source = {
        .pack_b = job->callbacks->pack_b, .state = job->callbacks->state, .matrix = task / format->chunks};
    pack_fixed_chunk(format, &source, task % format->chunks, job->b + source.matrix * format->bytes);
}

void fixed_pack_b(const tn_host *host, const fixed_plan *plan, const gemm_callbacks *callbacks, char *b) {
    fixed_job job = {.plan = plan, .callbacks = callbacks, .b = b};
    run_tasks(host, plan->problem.matrices * plan->format.chunks, pack_task, &job);
}

/* A band has few rows, so that it stays in L1 while it is packed, measured and rounded. */
static row_view convert_a(const fixed_job *job, const gemm_block *block, const char *b, char *memory) {
    const fixed_plan *plan = job->plan;
    const fixed_format *format = &plan->format;
    const row_view a = {.data = memory + plan->offsets.a, .stride = format->row_bytes};
    char *buffer = plan->problem.buffers_a ? memory + plan->offsets.staged_a : NULL;

    gemm_block band = *block;
    for (int64_t top = 0; top < block->mc; top += LANES32) {
        band.m0 = block->m0 + top;
        band.mc = min(block->mc - top, LANES32);
        for (int64_t chunk = 0; chunk < format->chunks; chunk++) {
            band.k0 = chunk_start(format, chunk);
            band.kc = chunk_length(format, chunk);
            quantize_rows(&(row_quantization){
                .source = job->callbacks->pack_a(job->callbacks->state, &band, buffer),
                .balance = {.data = (char *)balance_of(format, b, chunk)},
                .target = {.data = from_row(a, top).data + chunk * chunk_row_bytes(format),
                           .stride = a.stride},
                .rows = band.mc,
                .depth = band.kc,
                .chunk_depth = format->chunk_depth});
        }
    }
    return a;
}

static void multiply_block(const fixed_job *job, const gemm_block *block, char *memory) {
    const fixed_plan *plan = job->plan;
    const gemm_callbacks *callbacks = job->callbacks;
    const char *b = job->b + block->matrix * plan->format.bytes;
    const row_view a = convert_a(job, block, b, memory);

    for (gemm_block strip = *block; strip.n0 < block->n0 + block->nc; strip.n0 += STRIP_COLUMNS) {
        strip.nc = min(block->n0 + block->nc - strip.n0, STRIP_COLUMNS);
        row_view c = {.data = memory + plan->offsets.c,
                      .stride = buffered_c_stride(plan->format.panels.kernel, strip.nc)};
        if (!plan->problem.buffers_c)
            c = callbacks->place_c(callbacks->state, &strip);

        multiply_fixed(&plan->format, b, &(gemm_block){.mc = strip.mc, .n0 = strip.n0, .nc = strip.nc}, a, c);
        callbacks->epilogue(callbacks->state, &strip, c);
    }
}

static void run_task(void *argument, int64_t task, int32_t worker) {
    const fixed_job *job = argument;
    const fixed_plan *plan = job->plan;
    char *memory = memory_of_task(&plan->memory, job->workspace, task, worker);

    for (piece_range blocks = pieces_of_task(plan->tasks, task); blocks.first < blocks.end; blocks.first++) {
        gemm_block block = gemm_block_at(&plan->problem, plan->m_blocks, plan->n_blocks, blocks.first);
        multiply_block(job, &block, memory);
    }
}

void fixed_run(const tn_host *host, const fixed_plan *plan, const gemm_callbacks *callbacks, const char *form,
               char *workspace) {
    fixed_job job = {.plan = plan, .callbacks = callbacks, .b = (char *)form, .workspace = workspace};
    if (!plan->problem.b_is_prepacked) {
        job.b = workspace + plan->b_offset;
        fixed_pack_b(host, plan, callbacks, job.b);
    }
    run_tasks(host, plan->tasks.count, run_task, &job);
}
