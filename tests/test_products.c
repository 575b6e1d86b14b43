/* cpu_simd's promise of the same bits, and its exact integer products. */
#include "support.h"

enum { BLOCK = 256 };

static const simd_setup fused_setups[] = {
    {"avx2", 1, "on"}, {"avx2", 3, "off"}, {"avx512", 1, "off"}, {"avx512", 2, "on"}, {"avx512", 7, "on"}};

typedef struct product_size {
    int64_t batch, rows, inner, columns;
} product_size;

/* Between them they take every path: the tiled gemm, both gemv kernels, dots and batches of tiny matrices. */
static const product_size sizes[] = {
    {1, 1, 1, 1},     {1, 1, 5000, 1},  {9, 1, 300, 1},   {1, 1, 777, 130}, {1, 130, 777, 1},
    {1, 2, 600, 3},   {1, 3, 513, 70},  {1, 70, 513, 3},  {1, 11, 257, 99}, {1, 53, 1030, 67},
    {301, 3, 3, 3},   {70, 4, 4, 4},    {33, 16, 16, 16}, {40, 2, 31, 7},   {3, 100, 64, 90},
    {17, 1, 260, 40}, {1, 400, 20, 17}, {1, 7, 2600, 33},
};

/* The same values, with the columns of each matrix contiguous. */
static tn_tensor *column_major(const tn_tensor *x) {
    int64_t rows = x->shape[1], columns = x->shape[2], *strides = keep(3 * sizeof *strides);
    tn_tensor *copy = zeros(x->dtype, SHAPE(x->shape[0], rows, columns));
    for (int64_t i = 0; i < tn_tensor_count(x); i++)
        set(copy, i - i % (rows * columns) + i % columns * rows + i / columns % rows, get(x, i));
    strides[0] = rows * columns;
    strides[1] = 1;
    strides[2] = rows;
    copy->strides = strides;
    return copy;
}

static double sum_in_order(const tn_tensor *a, int64_t a_first, const tn_tensor *b, int64_t b_first) {
    int64_t inner = a->shape[2], columns = b->shape[2];
    bool is_double = a->dtype == TN_F64;
    double total = 0;
    for (int64_t start = 0; start < inner; start += BLOCK) {
        double sum = 0;
        for (int64_t k = start; k < inner && k < start + BLOCK; k++) {
            double left = get(a, a_first + k), right = get(b, b_first + k * columns);
            sum = is_double ? fma(left, right, sum) : fmaf((float)left, (float)right, (float)sum);
        }
        total = is_double ? total + sum : (float)total + (float)sum;
    }
    return total;
}

static tn_tensor *product_in_order(const tn_tensor *a, const tn_tensor *b) {
    int64_t rows = a->shape[1], inner = a->shape[2], columns = b->shape[2];
    tn_tensor *y = zeros(a->dtype, SHAPE(a->shape[0], rows, columns));
    for (int64_t i = 0; i < tn_tensor_count(y); i++) {
        int64_t matrix_of_b = i / columns / rows % b->shape[0];
        set(y, i, sum_in_order(a, i / columns * inner, b, matrix_of_b * inner * columns + i % columns));
    }
    return y;
}

static void assert_same_bits(const tn_tensor *actual, const tn_tensor *expected) {
    assert_memory_equal(actual->data, expected->data,
                        (size_t)(tn_tensor_count(expected) * tn_dtype_size(expected->dtype)));
}

/* With each factor row-major and column-major, and with each as a constant. */
static void assert_every_way(call product, const tn_tensor *expected) {
    const tn_tensor *a[] = {product.inputs[0], column_major(product.inputs[0])};
    const tn_tensor *b[] = {product.inputs[1], column_major(product.inputs[1])};
    for (int layouts = 0; layouts < 4; layouts++) {
        product.inputs[0] = a[layouts % 2];
        product.inputs[1] = b[layouts / 2];
        assert_same_bits(result_of(&product), expected);
        for (int side = 0; side < 2; side++) {
            call with_constant = product;
            tn_tensor *constant;
            assert_ok(tn_constant_create(context, product.inputs[side], NULL, NULL, &constant));
            with_constant.inputs[side] = constant;
            assert_same_bits(result_of(&with_constant), expected);
            tn_tensor_destroy(constant);
        }
    }
}

TEST(a_float_product_adds_in_one_order_on_every_path) {
    if (!open_simd(fused_setups[0]))
        skip();
    FOR_EACH_DTYPE (dtype, TN_FLOATS)
        for (const product_size *size = sizes; size < sizes + COUNT_OF(sizes); size++) {
            tn_tensor *a = signed_values(*dtype, SHAPE(size->batch, size->rows, size->inner), 2);
            int64_t b_matrices = size->rows == 1 && size->columns > 1 ? 1 : size->batch;
            tn_tensor *b = signed_values(*dtype, SHAPE(b_matrices, size->inner, size->columns), 2);
            tn_tensor *expected = product_in_order(a, b);
            for (size_t i = 0; i < COUNT_OF(fused_setups); i++) {
                open_simd(fused_setups[i]);
                assert_every_way((call){"matmul", {a, b}}, expected);
            }
        }
}

static tn_tensor *integer_product(const call *product) {
    const tn_tensor *a = product->inputs[0], *b = product->inputs[1];
    int64_t rows = a->shape[1], inner = a->shape[2], columns = b->shape[2];
    int64_t a_zero = (int64_t)get(product->inputs[2], 0);
    tn_tensor *y = zeros(TN_I32, SHAPE(a->shape[0], rows, columns));
    for (int64_t i = 0; i < tn_tensor_count(y); i++) {
        int64_t b_first = i / columns / rows * inner * columns + i % columns, sum = 0;
        int64_t b_zero = (int64_t)get(product->inputs[3], i % columns);
        for (int64_t k = 0; k < inner; k++)
            sum += ((int64_t)get(a, i / columns * inner + k) - a_zero) *
                   ((int64_t)get(b, b_first + k * columns) - b_zero);
        ((uint32_t *)y->data)[i] = (uint32_t)sum;
    }
    return y;
}

static void assert_exact_everywhere(call product) {
    tn_tensor *expected = integer_product(&product);
    open_simd((simd_setup){"baseline", 2, "on"});
    assert_every_way(product, expected);
    for (size_t i = 0; i < COUNT_OF(fused_setups); i++) {
        open_simd(fused_setups[i]);
        assert_every_way(product, expected);
    }
}

TEST(an_8_bit_product_is_exact_with_and_without_vnni) {
    FOR_EACH_DTYPE (left, TN_U8, TN_I8)
        FOR_EACH_DTYPE (right, TN_U8, TN_I8)
            for (const product_size *size = sizes; size < sizes + COUNT_OF(sizes); size++)
                assert_exact_everywhere((call){
                    "matmul_integer",
                    {signed_values(*left, SHAPE(size->batch, size->rows, size->inner), 256),
                     signed_values(*right, SHAPE(size->batch, size->inner, size->columns), 256),
                     signed_values(*left, SCALAR, 256), signed_values(*right, SHAPE(size->columns), 256)}});
}

/* Any two of these terms would saturate 16 bits, and their sum wraps 32. */
TEST(a_long_product_of_extremes_does_not_saturate) {
    enum { INNER = 70001 };
    tn_tensor *a = zeros(TN_U8, SHAPE(1, 2, INNER)), *b = zeros(TN_I8, SHAPE(1, INNER, 17));
    memset(a->data, 255, (size_t)tn_tensor_count(a));
    memset(b->data, 0x80, (size_t)tn_tensor_count(b));
    assert_exact_everywhere((call){"matmul_integer", {a, b, zeros(TN_U8, SCALAR), zeros(TN_I8, SHAPE(17))}});
}

/* Without VNNI, constant weights take an instruction that saturates on a pair whose sum is beyond 128. They
 * may have no such pair, a few, or too many for that instruction. */
TEST(large_pairs_of_weights_are_exact) {
    enum { INNER = 2302, COLUMNS = 150, ONE = 2 * INNER * COLUMNS, FEW = 4001, MANY = 37 };
    static const int64_t row_counts[] = {1, 5, 53};
    static const struct {
        double weight;
        int64_t gap;
    } pairs[] = {{64, ONE}, {-64, FEW}, {65, ONE}, {-65, FEW}, {127, ONE}, {-128, MANY}};
    for (size_t rows = 0; rows < COUNT_OF(row_counts); rows++)
        for (size_t pair = 0; pair < COUNT_OF(pairs); pair++) {
            tn_tensor *a = signed_values(TN_U8, SHAPE(2, row_counts[rows], INNER), 256);
            tn_tensor *b = signed_values(TN_I8, SHAPE(2, INNER, COLUMNS), 128);
            memset((char *)a->data + tn_tensor_count(a) - INNER, 255, INNER);
            for (int64_t last = tn_tensor_count(b) - 1; last >= COLUMNS; last -= pairs[pair].gap) {
                set(b, last, pairs[pair].weight);
                set(b, last - COLUMNS, pairs[pair].weight);
            }
            assert_exact_everywhere(
                (call){"matmul_integer",
                       {a, b, signed_values(TN_U8, SCALAR, 256), signed_values(TN_I8, SHAPE(COLUMNS), 256)}});
        }
}

TEST(the_sum_of_a_row_depends_on_that_row_alone) {
    static const int64_t lengths[] = {3, 16, 49, 100, 768, 5000, 70001};
    FOR_EACH_DTYPE (dtype, TN_F32, TN_F64, TN_BF16)
        for (size_t length = 0; length < COUNT_OF(lengths); length++) {
            int64_t rows = lengths[length] > 1000 ? 5 : 37;
            tn_tensor *x = signed_values(*dtype, SHAPE(rows, lengths[length]), 2);
            tn_tensor *expected = zeros(*dtype, SHAPE(rows));
            if (!open_simd(fused_setups[0]))
                skip();
            for (int64_t row = 0; row < rows; row++) {
                char *start = (char *)x->data + row * lengths[length] * tn_dtype_size(*dtype);
                tn_tensor alone = tn_tensor_of(start, *dtype, 1, &lengths[length]);
                set(expected, row, get(RUN("reduce_sum", {&alone}), 0));
            }
            for (size_t i = 0; i < COUNT_OF(fused_setups); i++) {
                open_simd(fused_setups[i]);
                assert_same_bits(RUN("reduce_sum", {x}, {LIST(axes, 1)}), expected);
            }
        }
}

TEST(a_wrong_vnni_option_is_named) {
    assert_ok(reopen("[backend.cpu_simd]\nlibrary = cpu_simd.so\noption.vnni = maybe\n"));
    assert_error(tn_backend_load(context, "cpu_simd", NULL), TN_UNAVAILABLE, "option.vnni is 'maybe'");
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(a_float_product_adds_in_one_order_on_every_path),
                                       CASE(an_8_bit_product_is_exact_with_and_without_vnni),
                                       CASE(a_long_product_of_extremes_does_not_saturate),
                                       CASE(large_pairs_of_weights_are_exact),
                                       CASE(the_sum_of_a_row_depends_on_that_row_alone),
                                       CASE(a_wrong_vnni_option_is_named)};
    return run_once("products", tests, COUNT_OF(tests));
}
