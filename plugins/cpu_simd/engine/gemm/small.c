#include "small.h"

enum { MAX_ROWS = 8 };

/* One vector of columns in each of `rows` rows. */
ALWAYS_INLINE void multiply_rows(product_type type, int rows, const small_products *batch, char *y,
                                 const char *a, const char *b, int64_t bytes) {
    vu8 sums[MAX_ROWS];
    UNROLLED for (int row = 0; row < rows; row++) {
        sums[row] = (vu8){0};
    }
    for (int64_t step = 0; step < batch->steps; step++) {
        vu8 b_row = bytes == VECTOR_BYTES ? load(b) : load_words(b, bytes);
        UNROLLED for (int row = 0; row < rows; row++) {
            sums[row] =
                multiply_add(type, sums[row], broadcast_a(type, a + row * batch->a.row_stride, 0), b_row);
        }
        a += batch->a.column_stride;
        b += batch->b.row_stride;
    }
    UNROLLED for (int row = 0; row < rows; row++) {
        put_sums(type, y + row * batch->y.row_stride, sums[row], bytes, false);
    }
}

/* The batch's rows are a multiple of `rows`. */
ALWAYS_INLINE void multiply_all(product_type type, int rows, const small_products *shared) {
    const small_products batch = *shared;
    const int64_t whole_bytes = batch.columns / lane_count(type) * VECTOR_BYTES;
    const int64_t last_bytes = batch.columns * sum_size(type) % VECTOR_BYTES;
    for (int64_t matrix = 0; matrix < batch.matrices; matrix++) {
        const char *b = batch.b.data + matrix * batch.b.plane_stride;
        for (int64_t top = 0; top < batch.rows; top += rows) {
            const char *a = batch.a.data + matrix * batch.a.plane_stride + top * batch.a.row_stride;
            char *y = batch.y.data + matrix * batch.y.plane_stride + top * batch.y.row_stride;
            for (int64_t left = 0; left < whole_bytes; left += VECTOR_BYTES)
                multiply_rows(type, rows, &batch, y + left, a, b + left, VECTOR_BYTES);
            if (last_bytes)
                multiply_rows(type, rows, &batch, y + whole_bytes, a, b + whole_bytes, last_bytes);
        }
    }
}

#define EACH_HEIGHT(each, type) each(type, 1) each(type, 2) each(type, 3) each(type, 4) each(type, 8)
#define EACH_KERNEL(each)                                                                                    \
    EACH_HEIGHT(each, F32) EACH_HEIGHT(each, F64) EACH_HEIGHT(each, I32) EACH_HEIGHT(each, I64)

#define DEFINE(type, rows)                                                                                   \
    static void small_##type##_##rows(const small_products *batch) {                                         \
        multiply_all(PRODUCT_##type, rows, batch);                                                           \
    }
EACH_KERNEL(DEFINE)

void multiply_small(const small_products *batch) {
#define LIST(type, rows) [PRODUCT_##type][rows] = small_##type##_##rows,
    static void (*const kernels[PRODUCT_TYPES][MAX_ROWS + 1])(const small_products *) = {EACH_KERNEL(LIST)};
    small_products part = *batch;
    for (int64_t top = 0; top < batch->rows; top += part.rows) {
        int64_t rows_left = batch->rows - top;
        int64_t height = rows_left >= MAX_ROWS ? MAX_ROWS : min(rows_left, 4);
        part.rows = rows_left / height * height;
        part.a.data = batch->a.data + top * batch->a.row_stride;
        part.y.data = batch->y.data + top * batch->y.row_stride;
        kernels[batch->type][height](&part);
    }
}
