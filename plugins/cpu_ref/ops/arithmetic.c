/* add, sub, mul and div: c = a OP b, where a and b broadcast. Integers wrap, and an integer quotient is
 * truncated, or 0 for a divisor of 0. A complex product is (a.re b.re - a.im b.im, a.re b.im + a.im b.re),
 * with each real product rounded. */
#include "../engine/ref.h"

static double double_result(char op, double a, double b) {
    switch (op) {
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    default:
        return a / b;
    }
}

/* Rounding a double result to f32 gives what f32 arithmetic does. f16 and bf16 are computed in f32. */
static double real_result(char op, double a, double b, tn_dtype dtype) {
    double result = double_result(op, a, b);
    if (tn_dtype_real(dtype) == TN_F64)
        return result;
    return (float)result;
}

static int64_t integer_quotient(int64_t a, int64_t b) {
    if (b == 0)
        return 0;
    if (b == -1)
        return (int64_t)(0 - (uint64_t)a); /* Dividing the lowest value would trap. */
    return a / b;
}

/* Unsigned arithmetic makes the result wrap. */
static int64_t integer_result(char op, int64_t a, int64_t b) {
    switch (op) {
    case '+':
        return (int64_t)((uint64_t)a + (uint64_t)b);
    case '-':
        return (int64_t)((uint64_t)a - (uint64_t)b);
    case '*':
        return (int64_t)((uint64_t)a * (uint64_t)b);
    default:
        return integer_quotient(a, b);
    }
}

static void store_complex_result(char *y, char op, const char *a, const char *b, tn_dtype dtype) {
    double a_re = load_part(a, dtype, 0);
    double a_im = load_part(a, dtype, 1);
    double b_re = load_part(b, dtype, 0);
    double b_im = load_part(b, dtype, 1);

    if (op == '*') {
        store_part(y, dtype, 0, real_result('*', a_re, b_re, dtype) - real_result('*', a_im, b_im, dtype));
        store_part(y, dtype, 1, real_result('*', a_re, b_im, dtype) + real_result('*', a_im, b_re, dtype));
    } else {
        store_part(y, dtype, 0, real_result(op, a_re, b_re, dtype));
        store_part(y, dtype, 1, real_result(op, a_im, b_im, dtype));
    }
}

/* The kernel's data is the operator's symbol. */
static tn_status binary(const tn_call *call) {
    const tn_tensor *y = call->outputs[0];
    char op = *(const char *)call->kernel_data;
    tn_dtype dtype = y->dtype;
    int64_t count = tn_tensor_count(y);

    for (int64_t p = 0; p < count; p++) {
        const char *a = broadcast_element(call->inputs[0], y, p);
        const char *b = broadcast_element(call->inputs[1], y, p);
        if (tn_dtype_is_integer(dtype)) {
            int64_t result = integer_result(op, tn_load_integer(a, dtype), tn_load_integer(b, dtype));
            tn_store_integer(element(y, p), dtype, result);
        } else if (tn_dtype_is_float(dtype)) {
            double result = real_result(op, tn_load_float(a, dtype), tn_load_float(b, dtype), dtype);
            tn_store_float(element(y, p), dtype, result);
        } else {
            store_complex_result(element(y, p), op, a, b, dtype);
        }
    }
    return TN_OK;
}

REF_KERNEL(add, .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS, TN_COMPLEXES), .run = binary, .data = "+");
REF_KERNEL(sub, .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS, TN_COMPLEXES), .run = binary, .data = "-");
REF_KERNEL(mul, .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS, TN_COMPLEXES), .run = binary, .data = "*");
REF_KERNEL(div, .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS), .run = binary, .data = "/");
