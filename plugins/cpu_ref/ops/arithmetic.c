/* add, sub, mul, div, abs, sqrt, exp, log and cast. */
#include "../engine/ref.h"

/* The element of an input that broadcasts to a position of the output. */
static const char *broadcast_element(const tn_tensor *input, const tn_tensor *output, int64_t position) {
    const char *at = input->data;
    for (int32_t back = 1; back <= input->rank; back++) {
        int64_t length = output->shape[output->rank - back];
        if (input->shape[input->rank - back] > 1)
            at += offset_along(input, input->rank - back, position % length);
        position /= length;
    }
    return at;
}

/* Rounding a double result to f32 gives what f32 arithmetic does. f16 and bf16 are computed in f32. */
static double real_result(char op, double a, double b, tn_dtype dtype) {
    double result = op == '+' ? a + b : op == '-' ? a - b : op == '*' ? a * b : a / b;
    return tn_dtype_real(dtype) == TN_F64 ? result : (float)result;
}

static int64_t integer_result(char op, int64_t a, int64_t b) {
    if (op == '/')
        return b == 0 ? 0 : b == -1 ? (int64_t)(0 - (uint64_t)a) : a / b;
    return (int64_t)(op == '+'   ? (uint64_t)a + (uint64_t)b
                     : op == '-' ? (uint64_t)a - (uint64_t)b
                                 : (uint64_t)a * (uint64_t)b);
}

static void complex_result(char op, const char *a, const char *b, tn_dtype dtype, char *c) {
    double ar = load_part(a, dtype, 0), ai = load_part(a, dtype, 1), br = load_part(b, dtype, 0),
           bi = load_part(b, dtype, 1);
    store_part(c, dtype, 0,
               op == '*' ? real_result('*', ar, br, dtype) - real_result('*', ai, bi, dtype)
                         : real_result(op, ar, br, dtype));
    store_part(c, dtype, 1,
               op == '*' ? real_result('*', ar, bi, dtype) + real_result('*', ai, br, dtype)
                         : real_result(op, ai, bi, dtype));
}

static tn_status binary(const tn_call *call) {
    const tn_tensor *c = call->outputs[0];
    char op = *(const char *)call->kernel_data;
    tn_dtype dtype = c->dtype;
    for (int64_t p = 0, count = tn_tensor_count(c); p < count; p++) {
        const char *a = broadcast_element(call->inputs[0], c, p),
                   *b = broadcast_element(call->inputs[1], c, p);
        if (tn_dtype_is_integer(dtype))
            tn_store_integer(element(c, p), dtype,
                             integer_result(op, tn_load_integer(a, dtype), tn_load_integer(b, dtype)));
        else if (tn_dtype_is_float(dtype))
            tn_store_float(element(c, p), dtype,
                           real_result(op, tn_load_float(a, dtype), tn_load_float(b, dtype), dtype));
        else
            complex_result(op, a, b, dtype, element(c, p));
    }
    return TN_OK;
}

static tn_status magnitude(const tn_call *call) {
    const tn_tensor *x = call->inputs[0], *y = call->outputs[0];
    for (int64_t p = 0, count = tn_tensor_count(y); p < count; p++) {
        const char *at = element(x, p);
        if (tn_dtype_is_integer(x->dtype)) {
            int64_t value = tn_load_integer(at, x->dtype);
            tn_store_integer(element(y, p), y->dtype, value < 0 ? integer_result('-', 0, value) : value);
            continue;
        }
        double re = load_part(at, x->dtype, 0),
               im = tn_dtype_is_complex(x->dtype) ? load_part(at, x->dtype, 1) : 0;
        tn_store_float(element(y, p), y->dtype, isinf(re) || isinf(im) ? INFINITY : hypot(re, im));
    }
    return TN_OK;
}

typedef struct function {
    double (*of)(double);
} function;

static tn_status unary(const tn_call *call) {
    const tn_tensor *x = call->inputs[0], *y = call->outputs[0];
    const function *apply = call->kernel_data;
    for (int64_t p = 0, count = tn_tensor_count(y); p < count; p++)
        tn_store_float(element(y, p), y->dtype, apply->of(tn_load_float(element(x, p), x->dtype)));
    return TN_OK;
}

static tn_status cast(const tn_call *call) {
    const tn_tensor *x = call->inputs[0], *y = call->outputs[0];
    for (int64_t p = 0, count = tn_tensor_count(y); p < count; p++)
        tn_cast_element(element(y, p), y->dtype, element(x, p), x->dtype);
    return TN_OK;
}

REF_KERNEL(add, .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS, TN_COMPLEXES), .run = binary, .data = "+");
REF_KERNEL(sub, .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS, TN_COMPLEXES), .run = binary, .data = "-");
REF_KERNEL(mul, .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS, TN_COMPLEXES), .run = binary, .data = "*");
REF_KERNEL(div, .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS), .run = binary, .data = "/");
REF_KERNEL(abs, .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS, TN_COMPLEXES), .run = magnitude);
REF_KERNEL(sqrt, .dtypes = TN_DTYPES(TN_FLOATS), .run = unary, .data = &(const function){sqrt});
REF_KERNEL(exp, .dtypes = TN_DTYPES(TN_FLOATS), .run = unary, .data = &(const function){exp});
REF_KERNEL(log, .dtypes = TN_DTYPES(TN_FLOATS), .run = unary, .data = &(const function){log});
REF_KERNEL(cast, .dtypes = TN_DTYPES(TN_BOOL, TN_INTEGERS, TN_FLOATS), .run = cast);
