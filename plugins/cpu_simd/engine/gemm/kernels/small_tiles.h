/* The template of the microkernels of small.h. */
#include "../small.h"

/* The first `bytes` of one vector of columns, in each of mr rows. */
ALWAYS_INLINE void small_microkernel(int mr, const small_gemm_args *args, char *c, const char *a,
                                     const char *b, int64_t bytes) {
    vu8 acc[SMALL_MR];
    UNROLLED for (int i = 0; i < mr; i++) {
        acc[i] = (vu8){0};
    }

    for (int64_t k = 0; k < args->k; k++) {
        vu8 b_row = bytes == VECTOR_BYTES ? load(b) : load_words(b, bytes);
        UNROLLED for (int i = 0; i < mr; i++) {
            acc[i] = multiply_add(acc[i], broadcast_a(a + i * args->a.row_stride, 0), b_row);
        }
        a += args->a.column_stride;
        b += args->b.row_stride;
    }

    UNROLLED for (int i = 0; i < mr; i++) {
        store_c(c + i * args->c.row_stride, acc[i], bytes, false);
    }
}

ALWAYS_INLINE void multiply_batch(int mr, const small_gemm_args *shared) {
    const small_gemm_args args = *shared;
    const int64_t whole_bytes = args.n / ACC_LANES * VECTOR_BYTES;
    const int64_t last_bytes = args.n * ACC_SIZE % VECTOR_BYTES;

    for (int64_t matrix = 0; matrix < args.matrices; matrix++) {
        const char *b = args.b.data + matrix * args.b.plane_stride;
        for (int64_t row = 0; row < args.m; row += mr) {
            const char *a = args.a.data + matrix * args.a.plane_stride + row * args.a.row_stride;
            char *c = args.c.data + matrix * args.c.plane_stride + row * args.c.row_stride;

            for (int64_t offset = 0; offset < whole_bytes; offset += VECTOR_BYTES)
                small_microkernel(mr, &args, c + offset, a, b + offset, VECTOR_BYTES);
            if (last_bytes)
                small_microkernel(mr, &args, c + whole_bytes, a, b + whole_bytes, last_bytes);
        }
    }
}

#define EACH_SMALL_MR(each) each(1) each(2) each(3) each(4) each(8)

#define DEFINE_SMALL(mr)                                                                                     \
    static void gemm_small_##mr(const small_gemm_args *args) {                                               \
        multiply_batch(mr, args);                                                                            \
    }
EACH_SMALL_MR(DEFINE_SMALL)

#define LIST_SMALL(mr) [mr] = gemm_small_##mr,
static const small_microkernels small_tiles = {{EACH_SMALL_MR(LIST_SMALL)}};
