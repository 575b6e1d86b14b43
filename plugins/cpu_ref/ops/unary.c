/* abs: y = |x|, which is hypot(re, im) for a complex x.
 * sqrt, exp, log, sigmoid, softplus, tanh, erf, sin, cos, floor, ceil and round: y = f(x), computed in double
 * and then rounded to y's dtype. */
#include "../engine/activation.h"
#include "../engine/ref.h"

/* The lowest value wraps to itself. */
static int64_t integer_magnitude(int64_t value) {
    if (value < 0)
        return (int64_t)(0 - (uint64_t)value);
    return value;
}

static double float_magnitude(const char *address, tn_dtype dtype) {
    double re = load_part(address, dtype, 0);
    if (!tn_dtype_is_complex(dtype))
        return fabs(re);
    double im = load_part(address, dtype, 1);
    if (isinf(re) || isinf(im))
        return INFINITY;
    return hypot(re, im);
}

static tn_status magnitude(const tn_call *call) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];
    int64_t count = tn_tensor_count(y);

    for (int64_t p = 0; p < count; p++) {
        const char *input = element(x, p);
        if (tn_dtype_is_integer(x->dtype))
            tn_store_integer(element(y, p), y->dtype, integer_magnitude(tn_load_integer(input, x->dtype)));
        else
            tn_store_float(element(y, p), y->dtype, float_magnitude(input, x->dtype));
    }
    return TN_OK;
}

/* log(1 + exp(x)), arranged so that exp never overflows. */
static double softplus(double x) {
    return maximum(x, 0) + log1p(exp(-fabs(x)));
}

/* A struct, because a kernel's data cannot be a pointer to a function. */
typedef struct math_function {
    double (*apply)(double);
} math_function;

static tn_status unary(const tn_call *call) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];
    const math_function *function = call->kernel_data;
    int64_t count = tn_tensor_count(y);

    for (int64_t p = 0; p < count; p++)
        tn_store_float(element(y, p), y->dtype, function->apply(tn_load_float(element(x, p), x->dtype)));
    return TN_OK;
}

REF_KERNEL(abs, .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS, TN_COMPLEXES), .run = magnitude);
REF_KERNEL(sqrt, .dtypes = TN_DTYPES(TN_FLOATS), .run = unary, .data = &(const math_function){sqrt});
REF_KERNEL(exp, .dtypes = TN_DTYPES(TN_FLOATS), .run = unary, .data = &(const math_function){exp});
REF_KERNEL(log, .dtypes = TN_DTYPES(TN_FLOATS), .run = unary, .data = &(const math_function){log});
REF_KERNEL(sigmoid, .dtypes = TN_DTYPES(TN_FLOATS), .run = unary, .data = &(const math_function){sigmoid});
REF_KERNEL(tanh, .dtypes = TN_DTYPES(TN_FLOATS), .run = unary, .data = &(const math_function){tanh});
REF_KERNEL(erf, .dtypes = TN_DTYPES(TN_FLOATS), .run = unary, .data = &(const math_function){erf});
REF_KERNEL(sin, .dtypes = TN_DTYPES(TN_FLOATS), .run = unary, .data = &(const math_function){sin});
REF_KERNEL(cos, .dtypes = TN_DTYPES(TN_FLOATS), .run = unary, .data = &(const math_function){cos});
REF_KERNEL(softplus, .dtypes = TN_DTYPES(TN_FLOATS), .run = unary, .data = &(const math_function){softplus});
REF_KERNEL(floor, .dtypes = TN_DTYPES(TN_FLOATS), .run = unary, .data = &(const math_function){floor});
REF_KERNEL(ceil, .dtypes = TN_DTYPES(TN_FLOATS), .run = unary, .data = &(const math_function){ceil});
REF_KERNEL(round, .dtypes = TN_DTYPES(TN_FLOATS), .run = unary, .data = &(const math_function){rint});
