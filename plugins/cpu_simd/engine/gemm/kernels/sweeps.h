/* The template of the microkernels of gemv_row_major.c. */
#include "../sweeps.h"

typedef vu8 sweep_tile[GEMV_MR][GEMV_VECTORS];

/* The bytes from B[k][0] to B[k][column]. */
ALWAYS_INLINE int64_t column_offset(const b_view *b, int64_t column) {
    return column / NR * b->panel_stride + column % NR * B_UNIT_SIZE;
}

/* One k. `lanes` is less than a whole vector only if `vectors` is 1. */
ALWAYS_INLINE void sweep_update(int mr, int vectors, int64_t lanes, bool prefetches, sweep_tile acc,
                                const sweep_args *args, const char *a, const char *b) {
    UNROLLED for (int64_t j = 0; j < vectors; j++) {
        const char *source = b + column_offset(&args->b, j * ACC_LANES);
        vu8 b_values = vectors > 1 ? load_b(source) : load_b_part(source, lanes);
        if (prefetches && j * ACC_LANES * B_UNIT_SIZE % CACHE_LINE == 0)
            prefetch_to_l2(source, PREFETCH_K * args->b.k_stride);

        UNROLLED for (int phase = 0; phase < PHASES; phase++) {
            UNROLLED for (int i = 0; i < mr; i++) {
                acc[i][j] = multiply_add(acc[i][j], broadcast_a(a + i * args->a_stride, phase),
                                         phase_of_b(b_values, phase));
            }
        }
    }
}

ALWAYS_INLINE void sweep_microkernel(int mr, int vectors, int64_t lanes, const sweep_args *args,
                                     int64_t column) {
    sweep_tile acc;
    UNROLLED for (int i = 0; i < mr; i++) {
        UNROLLED for (int64_t j = 0; j < vectors; j++) {
            int64_t offset = i * args->resumed.stride + column * ACC_SIZE + j * VECTOR_BYTES;
            acc[i][j] = args->resumed.data ? load(args->resumed.data + offset) : (vu8){0};
        }
    }

    const char *b = args->b.data + column_offset(&args->b, column);
    int64_t k = 0;
    for (; vectors > 1 && args->prefetches && k < args->kc; k++)
        sweep_update(mr, vectors, lanes, true, acc, args, args->a + k * A_UNIT_SIZE,
                     b + k * args->b.k_stride);
    for (; k < args->kc; k++)
        sweep_update(mr, vectors, lanes, false, acc, args, args->a + k * A_UNIT_SIZE,
                     b + k * args->b.k_stride);

    UNROLLED for (int i = 0; i < mr; i++) {
        char *c = args->c.data + i * args->c.stride + column * ACC_SIZE;
        UNROLLED for (int64_t j = 0; j < vectors; j++) {
            store_c(c + j * VECTOR_BYTES, acc[i][j], lanes * ACC_SIZE, args->accumulates);
        }
    }
}

ALWAYS_INLINE void sweep(int mr, const sweep_args *shared) {
    enum { HALF_WIDTH = GEMV_VECTORS / 2 };
    const sweep_args args = *shared;
    const int64_t lanes = ACC_LANES;
    const bool full_width_fits_registers = mr == 1 || VECTOR_BYTES == 64;

    int64_t column = 0;
    for (; full_width_fits_registers && column + GEMV_VECTORS * lanes <= args.nc;
         column += GEMV_VECTORS * lanes)
        sweep_microkernel(mr, GEMV_VECTORS, lanes, &args, column);
    for (; column + HALF_WIDTH * lanes <= args.nc; column += HALF_WIDTH * lanes)
        sweep_microkernel(mr, HALF_WIDTH, lanes, &args, column);
    for (; column < args.nc; column += lanes)
        sweep_microkernel(mr, 1, min(lanes, args.nc - column), &args, column);
}

#define DEFINE_SWEEP(mr)                                                                                     \
    static void sweep_##mr(const sweep_args *args) {                                                         \
        sweep(mr, args);                                                                                     \
    }
DEFINE_SWEEP(1)
DEFINE_SWEEP(2)
DEFINE_SWEEP(3)

static const sweep_microkernels sweeps = {{sweep_1, sweep_2, sweep_3}};
