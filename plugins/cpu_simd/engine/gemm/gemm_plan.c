/* Choosing the cache blocks and the tasks of a gemm. No choice here changes the bits of a result. */
#include "gemm.h"
#include "pack.h"

enum {
    /* A usual L2 for the ISA. A block of B, and the next block as it is prefetched, take half of L2. */
    L2_BYTES = VECTOR_BYTES == 64 ? 1 << 20 : 512 << 10,
    L3_BYTES = 16 << 20, /* What a process can count on. */
    B_BLOCK_BYTES = L2_BYTES / 4,
    C_BUFFER_BYTES = 256 << 10, /* A block of C in the workspace must stay in L2 from one kc to the next. */
    MAX_NC_BYTES = 4096,        /* With a short k, this keeps a band of C in the cache. */

    /* Each block packs its B afresh, so blocks are tall unless B needs no packing. */
    MAX_MB = 2048,
    MAX_MB_WITHOUT_PACKING = 384,

    MAX_GEMV_KC_WITH_PACKED_A = 8 * K_BLOCK,
};

/* The cost model counts bringing in an operand as so many further rows or columns to multiply. */
enum { PACK_B_ROWS = 16, READ_B_ROWS = 6, READ_A_COLUMNS = 12 };

/* Threads that divide a row of C between them fight over the cache lines at the cuts. This is the cost for
 * each row and each pass over C, in vector multiply-adds. */
enum { FALSE_SHARING_WORK = 500 };

typedef struct block_limits {
    int64_t mb, nc, kc;
} block_limits;

static block_limits limits_for_tiles(const gemm_problem *problem) {
    int64_t size = problem->kernel->acc_size;

    /* kc is all of k or a multiple of K_BLOCK, which keeps the bits. A packed band of A needs room in the
     * cache too. */
    int64_t kc = min(problem->k, problem->buffers_a ? K_BLOCK : problem->kernel->max_kc);
    int64_t nc = min(B_BLOCK_BYTES / kc / problem->kernel->widened->b_unit_size, MAX_NC_BYTES / size);

    /* A single tile of rows uses B only once, so it reads whole panels in their order. */
    if (problem->m <= problem->kernel->mr && !problem->buffers_a && !problem->buffers_b) {
        kc = problem->k;
        nc = MAX_NC_BYTES / size;
    }

    int64_t mb = problem->buffers_b ? MAX_MB : MAX_MB_WITHOUT_PACKING;
    if (problem->buffers_c)
        mb = min(C_BUFFER_BYTES / size / min(nc, problem->n) / problem->kernel->mr * problem->kernel->mr,
                 MAX_MB);
    return (block_limits){.mb = mb, .nc = nc, .kc = kc};
}

static block_limits limits_for_gemv(const gemm_problem *problem) {
    block_limits limits = {.mb = problem->m, .kc = problem->k};
    if (problem->buffers_a)
        limits.kc = min(limits.kc, MAX_GEMV_KC_WITH_PACKED_A);

    if (problem->b_is_prepacked)
        limits.nc = GEMV_VECTORS * problem->kernel->lanes;
    else
        limits.nc = GEMV_MAX_C_BYTES / problem->kernel->acc_size / problem->m;
    return limits;
}

/* In vector multiply-adds. */
static double block_work(const gemm_problem *problem, int64_t mb, int64_t nc) {
    int64_t b_rows = problem->buffers_b ? PACK_B_ROWS : READ_B_ROWS;
    double vectors = (double)(nc + READ_A_COLUMNS) / (double)problem->kernel->lanes;
    return (double)(mb + b_rows) * vectors * (double)(problem->k * problem->kernel->work_per_k);
}

/* The work of the busiest thread. */
static double makespan(const gemm_problem *problem, int64_t m_blocks, int64_t n_blocks, int64_t threads) {
    int64_t mb = piece_start(problem->m, 1, m_blocks, 1);
    int64_t nc = piece_start(problem->n, n_unit(problem), n_blocks, 1);
    int64_t blocks_per_thread = divide_up(problem->matrices * m_blocks * n_blocks, threads);
    double work = (double)blocks_per_thread * block_work(problem, mb, nc);

    bool threads_share_rows = problem->matrices * m_blocks < threads;
    if (threads_share_rows)
        work += (double)(mb * divide_up(problem->k, 2L * K_BLOCK) * FALSE_SHARING_WORK);
    return work;
}

/* Tries a few more blocks than the caches ask for, to find a number that keeps all threads busy. */
static void balance_blocks(gemm_plan *plan, int64_t threads) {
    const gemm_problem *problem = &plan->problem;
    int64_t min_m_blocks = plan->m_blocks;
    int64_t max_m_blocks = problem->method == GEMM_TILED ? divide_up(problem->m, problem->kernel->mr) : 1;
    int64_t max_n_blocks = min(divide_up(problem->n, n_unit(problem)), plan->n_blocks + threads - 1);

    double best = INFINITY;
    for (int64_t n_blocks = plan->n_blocks; n_blocks <= max_n_blocks; n_blocks++) {
        int64_t one_block_per_thread = threads / (problem->matrices * n_blocks);
        const int64_t choices[] = {min_m_blocks, one_block_per_thread, round_up(min_m_blocks, threads)};

        for (size_t i = 0; i < sizeof choices / sizeof *choices; i++) {
            int64_t m_blocks = min(max(choices[i], min_m_blocks), max_m_blocks);
            double work = makespan(problem, m_blocks, n_blocks, threads);
            if (work >= best)
                continue;
            best = work;
            plan->m_blocks = m_blocks;
            plan->n_blocks = n_blocks;
        }
    }
}

static void choose_blocks(gemm_plan *plan, int64_t threads) {
    const gemm_problem *problem = &plan->problem;
    int64_t unit = n_unit(problem);

    /* The fewest blocks that fit the caches. */
    block_limits limits =
        problem->method == GEMM_TILED ? limits_for_tiles(problem) : limits_for_gemv(problem);
    plan->kc = limits.kc;
    plan->m_blocks = divide_up(problem->m, limits.mb);
    plan->n_blocks = divide_up(divide_up(problem->n, unit), limits.nc / unit);

    /* More blocks, for as many threads as the work repays. */
    double work = (double)problem->matrices * block_work(problem, problem->m, problem->n);
    threads = (int64_t)fmax(1, fmin((double)threads, work / MIN_TASK_WORK));
    if (threads > 1)
        balance_blocks(plan, threads);

    int64_t blocks = problem->matrices * plan->m_blocks * plan->n_blocks;
    plan->mb = piece_start(problem->m, 1, plan->m_blocks, 1);
    plan->nc = piece_start(problem->n, unit, plan->n_blocks, 1);
    plan->tasks = split_large_pieces(threads, blocks, work / MIN_TASK_WORK);
}

int64_t gemm_prepare(gemm_plan *plan, const gemm_problem *problem, int32_t threads) {
    const gemm_kernel *kernel = problem->kernel;
    *plan = (gemm_plan){.problem = *problem};
    choose_blocks(plan, threads);

    /* The operator's scratch comes first, with room to round the columns up to whole vectors. */
    reserve(&plan->memory, (plan->mb + plan->nc + LANES32) * problem->scratch_per_line);
    if (problem->buffers_a)
        plan->a_offset = reserve(&plan->memory, min(plan->mb, MC) * packed_a_stride(kernel, plan->kc));
    if (problem->buffers_b)
        plan->b_offset =
            reserve(&plan->memory, packed_b_size(kernel->widened, plan->kc, round_up(plan->nc, kernel->nr)));
    if (problem->buffers_c)
        plan->c_offset = reserve(&plan->memory, plan->mb * buffered_c_stride(kernel, plan->nc));

    double c_bytes = (double)(problem->matrices * problem->m * problem->n * kernel->acc_size);
    plan->c_is_cold = !problem->buffers_c && c_bytes > (double)threads * L2_BYTES / 2;
    plan->b_is_cold =
        (double)problem->matrices * (double)(problem->n * problem->k * kernel->b_unit_size) > L3_BYTES;
    return (int64_t)share_memory(&plan->memory, plan->tasks.count, threads);
}
