/* The macrokernel around the register-tiled microkernel.
 *
 *   for each mr rows of A                  they stay in L1
 *     for each panel of B                  the panels stream by from L2
 *       for each K_BLOCK of kc
 *         acc[mr][nr] = 0
 *         for each k: acc[i][j] += A[i][k] B[k][j]
 *         C = acc, or C += acc
 */
#include "tiled.h"

static void prefetch_c(const char *c, int64_t stride, int64_t rows, int64_t bytes) {
    for (int64_t row = 0; row < rows; row++)
        for (int64_t offset = 0; offset < bytes; offset += CACHE_LINE)
            __builtin_prefetch(c + row * stride + offset, 1, 3);
}

void gemm_tiled(const macrokernel_args *args) {
    const gemm_kernel *kernel = args->kernel->widened;
    const b_view *b = &args->b;
    const int64_t row_bytes = args->nc * kernel->acc_size;
    const int64_t panels = divide_up(row_bytes, NR_BYTES);
    microkernel_args micro = {
        .a_stride = args->a.stride, .b_stride = b->k_stride, .c_stride = args->c.stride};

    /* The microkernels prefetch the next block of B. If there is none, they prefetch the next tile's rows of
     * A, where those are too short and close for the hardware prefetcher to see them coming. */
    bool prefetches_a =
        !b->next.data && args->a.stride > 0 && args->a.stride <= 2 * args->kc * kernel->a_unit_size;
    micro.prefetch_stride = prefetches_a ? divide_up(kernel->mr * args->a.stride, panels * args->kc)
                                         : next_b_prefetch_stride(args);
    const int64_t prefetch_per_panel = prefetches_a ? args->kc * micro.prefetch_stride : b->next.panel_stride;
    uintptr_t prefetch = (uintptr_t)(b->next.data ? b->next.data : b->data);

    for (int64_t row = 0, mr; row < args->mc; row += mr) {
        mr = next_mr(args->mc - row, kernel->mr);
        const char *a = args->a.data + row * args->a.stride;
        if (prefetches_a)
            prefetch = (uintptr_t)a + (uintptr_t)(mr * args->a.stride);

        for (int64_t panel = 0; panel < panels; panel++) {
            int64_t bytes = min(row_bytes - panel * NR_BYTES, NR_BYTES);
            int64_t last_vector = (bytes - 1) / VECTOR_BYTES;
            micro.last_bytes = bytes - last_vector * VECTOR_BYTES;
            micro.c = args->c.data + row * args->c.stride + panel * NR_BYTES;
            if (args->c_is_cold)
                prefetch_c(micro.c, args->c.stride, mr, bytes);

            for (int64_t k = 0; k < args->kc; k += K_BLOCK) {
                micro.kc = min(args->kc - k, K_BLOCK);
                micro.a = a + k * kernel->a_unit_size;
                micro.b = b->data + panel * b->panel_stride + k * b->k_stride;
                micro.prefetch =
                    prefetch + (uintptr_t)(panel * prefetch_per_panel + k * micro.prefetch_stride);
                micro.accumulates = args->accumulates || k > 0;
                kernel->tiles->by_shape[mr - 1][last_vector](&micro);
            }
        }
        prefetch += (uintptr_t)(args->kc * micro.prefetch_stride);
    }
}
