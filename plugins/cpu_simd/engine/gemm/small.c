#include "small.h"

/* Each pass over the batch takes the rows that fill the tallest tile that is left. */
void gemm_small(const small_gemm_args *args) {
    small_gemm_args part = *args;
    for (int64_t row = 0; row < args->m; row += part.m) {
        int64_t rows_left = args->m - row;
        int64_t mr = rows_left >= SMALL_MR ? SMALL_MR : min(rows_left, SMALL_MR / 2);

        part.m = rows_left / mr * mr;
        part.a.data = args->a.data + row * args->a.row_stride;
        part.c.data = args->c.data + row * args->c.row_stride;
        args->kernel->small->by_rows[mr](&part);
    }
}
