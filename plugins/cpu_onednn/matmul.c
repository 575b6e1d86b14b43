/* matmul and matmul_integer, one primitive for each matrix of the batch, on as many OpenMP threads as the
 * budget. */
#include <tenon/kernel/axes.h>
#include <tenon/kernel/convert.h>

#include "primitive.h"

/* With a u8 a, the sum must not leave i32, where oneDNN would saturate. With an i8 one it passes through f32,
 * so it must stay within 2^24. */
enum { LONGEST_U8_SUM = 1 << 16, LONGEST_I8_SUM = 1 << 10 };

typedef struct plan {
    tn_product axes;
    form forms[3]; /* y, a and b. */
    primitive product;
} plan;

static bool plain_form(form *to, tn_dtype dtype, int64_t rows, int64_t columns, tn_matrix_strides strides,
                       bool may_transpose) {
    int64_t by_rows = tn_row_pitch(rows, columns, strides.row, strides.column, tn_dtype_size(dtype));
    int64_t by_columns =
        may_transpose ? tn_row_pitch(columns, rows, strides.column, strides.row, tn_dtype_size(dtype)) : 0;
    *to = (form){.type = type_of(dtype),
                 .rank = 2,
                 .shape = {rows, columns},
                 .strides = {by_rows ? by_rows : 1, by_rows ? 1 : by_columns}};
    /* oneDNN's kernels hold some offsets in 32 bits. */
    return (by_rows || by_columns) && rows * to->strides[0] + columns * to->strides[1] < INT32_MAX / 4;
}

static dnnl_status_t describe(recipe with, const void *what, dnnl_primitive_desc_t *made) {
    return compat_matmul(with, what, made);
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    plan *made = prepared->allocate_plan(prepared, sizeof *made);
    if (!made)
        return tn_fail(call->host, TN_OUT_OF_MEMORY, "out of memory");
    tn_product *axes = &made->axes;
    tn_product_of(call, axes);
    if (axes->k == 0)
        return tn_fail(call->host, TN_UNSUPPORTED,
                       "oneDNN does not write a product with an empty inner axis");
    int longest = call->inputs[0]->dtype == TN_U8 ? LONGEST_U8_SUM : LONGEST_I8_SUM;
    if (call->input_count > 2 && (call->inputs[1]->dtype != TN_I8 || axes->k > longest))
        return tn_fail(call->host, TN_UNSUPPORTED, "oneDNN is exact only for an i8 b with at most %d rows",
                       longest);
    if (!plain_form(&made->forms[0], call->outputs[0]->dtype, axes->m, axes->n, axes->y, false) ||
        !plain_form(&made->forms[1], call->inputs[0]->dtype, axes->m, axes->k, axes->a, true) ||
        !plain_form(&made->forms[2], call->inputs[1]->dtype, axes->k, axes->n, axes->b, true))
        return tn_fail(
            call->host, TN_UNSUPPORTED,
            "oneDNN needs contiguous rows in y, and rows or columns in a and b, within 2^29 elements");
    tn_status status = translate(call,
                                 primitive_create(&made->product, call->instance,
                                                  call->host->threads(call->host), describe, made->forms),
                                 "matmul");
    prepared->workspace_size = (uint64_t)made->product.scratch_bytes;
    return status;
}

static uint32_t zero_at(const tn_tensor *zero, int64_t offset) {
    return zero ? (uint32_t)tn_load_integer((const char *)zero->data + offset, zero->dtype) : 0;
}

/* oneDNN applies zero points in f32, which is not exact. So they are taken off afterwards:
 * (a - p)(b - q) sums to ab - p sum(b) - q (sum(a) - k p). */
static void subtract_zero_points(const tn_call *call, const tn_product *axes, int64_t matrix, char *y,
                                 const char *a, const char *b) {
    enum { BAND = 1024 };
    const tn_tensor *a_zero = call->inputs[2], *b_zero = call->inputs[3];
    int64_t zeros[TN_LOOP_OPERANDS];
    tn_loop_offsets(&axes->zero_points, 0, matrix, zeros);
    for (int64_t left = 0; left < axes->n; left += BAND) {
        int64_t width = axes->n - left < BAND ? axes->n - left : BAND;
        uint32_t b_sums[BAND] = {0}, q[BAND];
        for (int64_t inner = 0; a_zero && inner < axes->k; inner++)
            for (int64_t i = 0; i < width; i++)
                b_sums[i] += (uint32_t)(int8_t)b[inner * axes->b.row + (left + i) * axes->b.column];
        for (int64_t i = 0; i < width; i++)
            q[i] = zero_at(b_zero, zeros[2] + (left + i) * axes->b_zero_stride);
        for (int64_t row = 0; row < axes->m; row++) {
            uint32_t p = zero_at(a_zero, zeros[1] + row * axes->a_zero_stride),
                     a_sum = 0 - (uint32_t)axes->k * p;
            for (int64_t inner = 0; b_zero && inner < axes->k; inner++)
                a_sum += (uint32_t)tn_load_integer(a + row * axes->a.row + inner * axes->a.column,
                                                   call->inputs[0]->dtype);
            uint32_t *sums = (uint32_t *)(y + row * axes->y.row) + left;
#pragma omp simd
            for (int64_t i = 0; i < width; i++)
                sums[i] -= p * b_sums[i] + q[i] * a_sum;
        }
    }
}

static dnnl_status_t multiply_all(const tn_call *call, const primitive *product) {
    const plan *made = call->plan;
    dnnl_status_t status = dnnl_success;
    for (int64_t matrix = 0; matrix < tn_loop_count(&made->axes.batch, 0); matrix++) {
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&made->axes.batch, 0, matrix, offsets);
        char *y = (char *)call->outputs[0]->data + offsets[0];
        const char *a = (const char *)call->inputs[0]->data + offsets[1],
                   *b = (const char *)call->inputs[1]->data + offsets[2];
        const argument arguments[] = {{DNNL_ARG_DST, &made->forms[0], y},
                                      {DNNL_ARG_SRC, &made->forms[1], a},
                                      {DNNL_ARG_WEIGHTS, &made->forms[2], b},
                                      {0}};
        THEN(status, primitive_execute(product, arguments, call->workspace));
        if (call->input_count > 2 && (call->inputs[2] || call->inputs[3]))
            subtract_zero_points(call, &made->axes, matrix, y, a, b);
    }
    return status;
}

/* In a forked child, a primitive that was made for several threads would wait for them for ever. */
static tn_status run(const tn_call *call) {
    const plan *made = call->plan;
    if (call->host->threads(call->host) == made->product.threads)
        return translate(call, multiply_all(call, &made->product), "matmul");
    primitive alone;
    dnnl_status_t status = primitive_create(&alone, call->instance, 1, describe, made->forms);
    THEN(status, alone.scratch_bytes <= made->product.scratch_bytes ? multiply_all(call, &alone)
                                                                    : dnnl_out_of_memory);
    primitive_destroy(&alone);
    return translate(call, status, "matmul");
}

static void release(const tn_host *host, void *instance, void *made) {
    (void)host;
    (void)instance;
    primitive_destroy(&((plan *)made)->product);
}

#define PRODUCT_KERNEL(name, ...)                                                                            \
    {                                                                                                        \
        .size = sizeof(tn_kernel), .op = (name), .version = 1, .dtypes = TN_DTYPES(__VA_ARGS__),             \
        .prepare = prepare, .run = run, .release = release                                                   \
    }

const tn_kernel onednn_matmul = PRODUCT_KERNEL("matmul", TN_BF16, TN_F32);
const tn_kernel onednn_matmul_integer = PRODUCT_KERNEL("matmul_integer", TN_I8, TN_U8);
