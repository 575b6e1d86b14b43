/* gemv for a few rows of A, and a B that is row-major or in panels. B is read in place, and each lane is one
 * column of C.
 *
 *   for each sweep of k                    K_BLOCK, or SWEEP_K for a wide row-major B
 *     for each GEMV_MR rows of A
 *       for each GEMV_VECTORS vectors of columns, and then fewer
 *         for each k of the sweep: acc[i][j] += A[i][k] B[k][j]
 *
 * A sweep that ends within a K_BLOCK leaves its accumulators in a buffer, and the next sweep resumes them. */
#include "macrokernel.h"

enum {
    GEMV_MR = 3,
    SWEEP_K = 8, /* Each row of a wide B is a stream, and the hardware prefetcher follows only so many. */
};

typedef struct sweep_args {
    const char *a;
    int64_t a_stride;
    b_view b;
    int64_t nc, kc;
    row_view resumed; /* The accumulators to start from. Its data is NULL to start from zero. */
    row_view c;
    bool accumulates;
} sweep_args;

typedef vu8 acc_tile[GEMV_MR][GEMV_VECTORS];

/* The bytes from B[k][0] to B[k][column]. */
ALWAYS_INLINE int64_t column_offset(gemm_type type, const b_view *b, int64_t column) {
    return column / gemm_nr(type) * b->panel_stride + column % gemm_nr(type) * b_unit_size(type);
}

/* One k. `lanes` is less than a whole vector only if `vectors` is 1. */
ALWAYS_INLINE void rank1_update(gemm_type type, int mr, int vectors, int64_t lanes, acc_tile acc,
                                const sweep_args *args, const char *a, const char *b) {
    UNROLLED for (int64_t j = 0; j < vectors; j++) {
        const char *source = b + column_offset(type, &args->b, j * lane_count(type));
        vu8 b_values = vectors > 1 ? load_b(type, source) : load_b_part(type, source, lanes);

        UNROLLED for (int phase = 0; phase < phase_count(type); phase++) {
            UNROLLED for (int i = 0; i < mr; i++) {
                acc[i][j] = multiply_add(type, acc[i][j], broadcast_a(type, a + i * args->a_stride, phase),
                                         phase_of_b(type, b_values, phase));
            }
        }
    }
}

ALWAYS_INLINE void microkernel(gemm_type type, int mr, int vectors, int64_t lanes, const sweep_args *args,
                               int64_t column) {
    acc_tile acc;
    UNROLLED for (int i = 0; i < mr; i++) {
        UNROLLED for (int64_t j = 0; j < vectors; j++) {
            int64_t offset = i * args->resumed.stride + column * acc_size(type) + j * VECTOR_BYTES;
            acc[i][j] = args->resumed.data ? load(args->resumed.data + offset) : (vu8){0};
        }
    }

    const char *b = args->b.data + column_offset(type, &args->b, column);
    for (int64_t k = 0; k < args->kc; k++)
        rank1_update(type, mr, vectors, lanes, acc, args, args->a + k * a_unit_size(type),
                     b + k * args->b.k_stride);

    UNROLLED for (int i = 0; i < mr; i++) {
        char *c = args->c.data + i * args->c.stride + column * acc_size(type);
        UNROLLED for (int64_t j = 0; j < vectors; j++) {
            store_c(type, c + j * VECTOR_BYTES, acc[i][j], lanes * acc_size(type), args->accumulates);
        }
    }
}

ALWAYS_INLINE void sweep(gemm_type type, int mr, const sweep_args *shared) {
    enum { HALF_WIDTH = GEMV_VECTORS / 2 };
    const sweep_args args = *shared;
    const int64_t lanes = lane_count(type);
    const bool full_width_fits_registers = mr == 1 || VECTOR_BYTES == 64;

    int64_t column = 0;
    for (; full_width_fits_registers && column + GEMV_VECTORS * lanes <= args.nc;
         column += GEMV_VECTORS * lanes)
        microkernel(type, mr, GEMV_VECTORS, lanes, &args, column);
    for (; column + HALF_WIDTH * lanes <= args.nc; column += HALF_WIDTH * lanes)
        microkernel(type, mr, HALF_WIDTH, lanes, &args, column);
    for (; column < args.nc; column += lanes)
        microkernel(type, mr, 1, min(lanes, args.nc - column), &args, column);
}

typedef void (*sweep_fn)(const sweep_args *args);

#define EACH_MR(each, type) each(type, 1) each(type, 2) each(type, 3)
#define EACH_KERNEL(each)                                                                                    \
    EACH_MR(each, F16)                                                                                       \
    EACH_MR(each, BF16)                                                                                      \
    EACH_MR(each, F32)                                                                                       \
    EACH_MR(each, F64)                                                                                       \
    EACH_MR(each, I32)                                                                                       \
    EACH_MR(each, I64) EACH_MR(each, INT8) EACH_MR(each, INT8_NARROW) EACH_MR(each, INT8_VNNI)

#define DEFINE(type, mr)                                                                                     \
    static void gemv_row_major_##type##_##mr(const sweep_args *args) {                                       \
        sweep(GEMM_##type, mr, args);                                                                        \
    }
EACH_KERNEL(DEFINE)

#define LIST(type, mr) [GEMM_##type][(mr)-1] = gemv_row_major_##type##_##mr,
static const sweep_fn sweeps[GEMM_TYPES][GEMV_MR] = {EACH_KERNEL(LIST)};

void gemv_row_major(const macrokernel_args *args) {
    const gemm_type type = args->type;
    const b_view *b = &args->b;

    /* The accumulators between sweeps, with each row padded to whole cache lines. */
    _Alignas(CACHE_LINE) char partial_bytes[GEMV_MAX_C_BYTES + GEMV_MAX_ROWS * CACHE_LINE];
    row_view partial = {.data = partial_bytes, .stride = round_up(args->nc * acc_size(type), CACHE_LINE)};

    bool is_row_major = b->panel_stride == gemm_nr(type) * b_unit_size(type);
    bool is_wide = is_row_major && args->nc > GEMV_VECTORS * lane_count(type);
    int64_t sweep_k = is_wide ? SWEEP_K : K_BLOCK;
    sweep_args part = {.a_stride = args->a.stride, .b = *b, .nc = args->nc};

    for (int64_t k = 0; k < args->kc; k += sweep_k) {
        int64_t end = min(k + sweep_k, args->kc);
        bool starts_k_block = k % K_BLOCK == 0;
        bool ends_k_block = end % K_BLOCK == 0 || end == args->kc;
        part.kc = end - k;
        part.b.data = b->data + k * b->k_stride;
        part.accumulates = ends_k_block && (args->accumulates || k >= K_BLOCK);

        for (int64_t row = 0; row < args->mc; row += GEMV_MR) {
            part.a = from_row(args->a, row).data + k * a_unit_size(type);
            part.resumed = starts_k_block ? (row_view){0} : from_row(partial, row);
            part.c = from_row(ends_k_block ? args->c : partial, row);
            sweeps[type][min(args->mc - row, GEMV_MR) - 1](&part);
        }
    }
}
