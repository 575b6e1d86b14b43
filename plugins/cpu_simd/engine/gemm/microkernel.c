/* The register-tiled gemm microkernel, and the macrokernel around it.
 *
 *   for each mr rows of A                  they stay in L1
 *     for each panel of B                  the panels stream by from L2
 *       for each K_BLOCK of kc
 *         acc[mr][nr] = 0
 *         for each k: acc[i][j] += A[i][k] B[k][j]
 *         C = acc, or C += acc
 */
#include "microkernel.h"

typedef struct microkernel_args {
    const char *a, *b;
    char *c;
    int64_t a_stride, b_stride, c_stride;
    int64_t kc;         /* At most K_BLOCK. */
    int64_t last_bytes; /* Of the last vector in a row of C. */
    bool accumulates;
    uintptr_t prefetch; /* Each k prefetches this address into L2, and moves it on by the stride. */
    int64_t prefetch_stride;
} microkernel_args;

typedef vu8 acc_tile[MR][NR_VECTORS];

/* GEMM_INT8 needs every register of AVX2. Without this barrier, the compiler regroups the additions of the
 * two phases, and then spills. */
ALWAYS_INLINE void keep_in_order(UNUSED vu8 *acc) {
#if VECTOR_BYTES == 32
    __asm__ volatile("" : "+x"(*acc) : : "memory");
#endif
}

/* One k: acc += a column of A times a row of B. */
ALWAYS_INLINE void rank1_update(gemm_type type, int mr, int vectors, acc_tile acc, const char *a,
                                int64_t a_stride, const char *b) {
    UNROLLED for (int phase = 0; phase < phase_count(type); phase++) {
        vu8 b_row[NR_VECTORS];
        UNROLLED for (int64_t j = 0; j < vectors; j++) {
            b_row[j] = phase_of_b(type, load(b + j * VECTOR_BYTES), phase);
            if (phase == 0)
                prefetch_panel(b + j * VECTOR_BYTES);
        }

        UNROLLED for (int i = 0; i < mr; i++) {
            vu8 a_value = broadcast_a(type, a + i * a_stride, phase);
            UNROLLED for (int j = 0; j < vectors; j++) {
                acc[i][j] = multiply_add(type, acc[i][j], a_value, b_row[j]);
                if (type == GEMM_INT8)
                    keep_in_order(&acc[i][j]);
            }
        }
    }
}

ALWAYS_INLINE void microkernel(gemm_type type, int mr, int vectors, const microkernel_args *args) {
    acc_tile acc;
    UNROLLED for (int i = 0; i < mr; i++) {
        UNROLLED for (int64_t j = 0; j < vectors; j++) {
            acc[i][j] = (vu8){0};
        }
    }

    const char *a = args->a;
    const char *b = args->b;
    uintptr_t prefetch = args->prefetch;
    const char *a_end = a + args->kc * a_unit_size(type);
    for (; a != a_end; a += a_unit_size(type)) {
        prefetch_to_l2((const void *)prefetch, 0);
        rank1_update(type, mr, vectors, acc, a, args->a_stride, b);
        b += args->b_stride;
        prefetch += (uintptr_t)args->prefetch_stride;
    }

    /* A store to C might alias `args`, so a copy saves reloading them after each store. */
    const microkernel_args out = *args;
    UNROLLED for (int i = 0; i < mr; i++) {
        UNROLLED for (int64_t j = 0; j < vectors; j++) {
            store_c(type, out.c + i * out.c_stride + j * VECTOR_BYTES, acc[i][j],
                    j + 1 < vectors ? VECTOR_BYTES : out.last_bytes, out.accumulates);
        }
    }
}

typedef void (*microkernel_fn)(const microkernel_args *args);

#define EACH_KERNEL(each)                                                                                    \
    EACH_TILE_SHAPE(each, F32)                                                                               \
    EACH_TILE_SHAPE(each, F64)                                                                               \
    EACH_TILE_SHAPE(each, I32)                                                                               \
    EACH_TILE_SHAPE(each, I64)                                                                               \
    EACH_TILE_SHAPE(each, INT8) EACH_TILE_SHAPE(each, INT8_NARROW) EACH_TILE_SHAPE(each, INT8_VNNI)

#define DEFINE(type, mr, vectors)                                                                            \
    static void gemm_##type##_##mr##x##vectors(const microkernel_args *args) {                               \
        microkernel(GEMM_##type, mr, vectors, args);                                                         \
    }
EACH_KERNEL(DEFINE)

#define LIST(type, mr, vectors) [GEMM_##type][(mr)-1][(vectors)-1] = gemm_##type##_##mr##x##vectors,
static const microkernel_fn microkernels[GEMM_TYPES][MR][NR_VECTORS] = {EACH_KERNEL(LIST)};

static void prefetch_c(const char *c, int64_t stride, int64_t rows, int64_t bytes) {
    for (int64_t row = 0; row < rows; row++)
        for (int64_t offset = 0; offset < bytes; offset += CACHE_LINE)
            __builtin_prefetch(c + row * stride + offset, 1, 3);
}

void gemm_tiled(const macrokernel_args *args) {
    const gemm_type type = widened(args->type);
    const b_view *b = &args->b;
    const int64_t row_bytes = args->nc * acc_size(type);
    const int64_t panels = divide_up(row_bytes, NR_BYTES);
    microkernel_args micro = {
        .a_stride = args->a.stride, .b_stride = b->k_stride, .c_stride = args->c.stride};

    /* The microkernels prefetch the next block of B. If there is none, they prefetch the next tile's rows of
     * A, where those are too short and close for the hardware prefetcher to see them coming. */
    bool prefetches_a = !b->next && args->a.stride > 0 && args->a.stride <= 2 * args->kc * a_unit_size(type);
    micro.prefetch_stride =
        prefetches_a ? divide_up(MR * args->a.stride, panels * args->kc) : next_b_prefetch_stride(args);
    const int64_t prefetch_per_panel = prefetches_a ? args->kc * micro.prefetch_stride : b->panel_stride;
    uintptr_t prefetch = (uintptr_t)(b->next ? b->next : b->data);

    for (int64_t row = 0, mr; row < args->mc; row += mr) {
        mr = next_mr(args->mc - row);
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
                micro.a = a + k * a_unit_size(type);
                micro.b = b->data + panel * b->panel_stride + k * b->k_stride;
                micro.prefetch =
                    prefetch + (uintptr_t)(panel * prefetch_per_panel + k * micro.prefetch_stride);
                micro.accumulates = args->accumulates || k > 0;
                microkernels[type][mr - 1][last_vector](&micro);
            }
        }
        prefetch += (uintptr_t)(args->kc * micro.prefetch_stride);
    }
}
