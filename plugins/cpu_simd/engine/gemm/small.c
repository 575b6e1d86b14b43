#include "small.h"

/* The first `bytes` of one vector of columns, in each of mr rows. */
ALWAYS_INLINE void microkernel(gemm_type type, int mr, const small_gemm_args *args, char *c, const char *a,
                               const char *b, int64_t bytes) {
    vu8 acc[SMALL_MR];
    UNROLLED for (int i = 0; i < mr; i++) {
        acc[i] = (vu8){0};
    }

    for (int64_t k = 0; k < args->k; k++) {
        vu8 b_row = bytes == VECTOR_BYTES ? load(b) : load_words(b, bytes);
        UNROLLED for (int i = 0; i < mr; i++) {
            acc[i] = multiply_add(type, acc[i], broadcast_a(type, a + i * args->a.row_stride, 0), b_row);
        }
        a += args->a.column_stride;
        b += args->b.row_stride;
    }

    UNROLLED for (int i = 0; i < mr; i++) {
        store_c(type, c + i * args->c.row_stride, acc[i], bytes, false);
    }
}

/* m is a multiple of mr. */
ALWAYS_INLINE void multiply_batch(gemm_type type, int mr, const small_gemm_args *shared) {
    const small_gemm_args args = *shared;
    const int64_t whole_bytes = args.n / lane_count(type) * VECTOR_BYTES;
    const int64_t last_bytes = args.n * acc_size(type) % VECTOR_BYTES;

    for (int64_t matrix = 0; matrix < args.matrices; matrix++) {
        const char *b = args.b.data + matrix * args.b.plane_stride;
        for (int64_t row = 0; row < args.m; row += mr) {
            const char *a = args.a.data + matrix * args.a.plane_stride + row * args.a.row_stride;
            char *c = args.c.data + matrix * args.c.plane_stride + row * args.c.row_stride;

            for (int64_t offset = 0; offset < whole_bytes; offset += VECTOR_BYTES)
                microkernel(type, mr, &args, c + offset, a, b + offset, VECTOR_BYTES);
            if (last_bytes)
                microkernel(type, mr, &args, c + whole_bytes, a, b + whole_bytes, last_bytes);
        }
    }
}

typedef void (*batch_fn)(const small_gemm_args *args);

/* There are kernels for SMALL_MR rows, and for every count up to half of that. */
#define EACH_MR(each, type) each(type, 1) each(type, 2) each(type, 3) each(type, 4) each(type, 8)
#define EACH_KERNEL(each) EACH_MR(each, F32) EACH_MR(each, F64) EACH_MR(each, I32) EACH_MR(each, I64)

#define DEFINE(type, mr)                                                                                     \
    static void gemm_small_##type##_##mr(const small_gemm_args *args) {                                      \
        multiply_batch(GEMM_##type, mr, args);                                                               \
    }
EACH_KERNEL(DEFINE)

#define LIST(type, mr) [GEMM_##type][mr] = gemm_small_##type##_##mr,
static const batch_fn kernels[GEMM_TYPES][SMALL_MR + 1] = {EACH_KERNEL(LIST)};

/* Each pass over the batch takes the rows that fill the tallest tile that is left. */
void gemm_small(const small_gemm_args *args) {
    small_gemm_args part = *args;
    for (int64_t row = 0; row < args->m; row += part.m) {
        int64_t rows_left = args->m - row;
        int64_t mr = rows_left >= SMALL_MR ? SMALL_MR : min(rows_left, SMALL_MR / 2);

        part.m = rows_left / mr * mr;
        part.a.data = args->a.data + row * args->a.row_stride;
        part.c.data = args->c.data + row * args->c.row_stride;
        kernels[args->type][mr](&part);
    }
}
