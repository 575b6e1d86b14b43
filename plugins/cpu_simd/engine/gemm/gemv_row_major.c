/* gemv for a few rows of A, and a B that is row-major or in panels. B is read in place, and each lane is one
 * column of C.
 *
 *   for each sweep of k                    K_BLOCK, or SWEEP_K for a wide row-major B
 *     for each GEMV_MR rows of A
 *       for each GEMV_VECTORS vectors of columns, and then fewer
 *         for each k of the sweep: acc[i][j] += A[i][k] B[k][j]
 *
 * A sweep that ends within a K_BLOCK leaves its accumulators in a buffer, and the next sweep resumes them. */
#include "sweeps.h"

/* Each row of a wide B is a stream, and the hardware prefetcher follows only so many. */
enum { SWEEP_K = 8 };

void gemv_row_major(const macrokernel_args *args) {
    const gemm_kernel *kernel = args->kernel;
    const b_view *b = &args->b;

    /* The accumulators between sweeps, with each row padded to whole cache lines. */
    _Alignas(CACHE_LINE) char partial_bytes[GEMV_MAX_C_BYTES + GEMV_MAX_ROWS * CACHE_LINE];
    row_view partial = {.data = partial_bytes, .stride = round_up(args->nc * kernel->acc_size, CACHE_LINE)};

    bool is_row_major = b->panel_stride == kernel->nr * kernel->b_unit_size;
    bool is_wide = is_row_major && args->nc > GEMV_VECTORS * kernel->lanes;
    int64_t sweep_k = is_wide ? SWEEP_K : K_BLOCK;
    sweep_args part = {
        .a_stride = args->a.stride, .b = *b, .nc = args->nc, .prefetches = args->b_is_cold && !is_wide};

    for (int64_t k = 0; k < args->kc; k += sweep_k) {
        int64_t end = min(k + sweep_k, args->kc);
        bool starts_k_block = k % K_BLOCK == 0;
        bool ends_k_block = end % K_BLOCK == 0 || end == args->kc;
        part.kc = end - k;
        part.b.data = b->data + k * b->k_stride;
        part.accumulates = ends_k_block && (args->accumulates || k >= K_BLOCK);

        for (int64_t row = 0; row < args->mc; row += GEMV_MR) {
            part.a = from_row(args->a, row).data + k * kernel->a_unit_size;
            part.resumed = starts_k_block ? (row_view){0} : from_row(partial, row);
            part.c = from_row(ends_k_block ? args->c : partial, row);
            kernel->sweeps->by_rows[min(args->mc - row, GEMV_MR) - 1](&part);
        }
    }
}
