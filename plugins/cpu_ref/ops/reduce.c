/* reduce_sum, reduce_mean and reduce_max: y[kept axes] = the sum, mean or maximum of x over the reduced axes.
 * cumsum: y[i] = the sum of x[j] for j <= i, or for j < i if exclusive. With reverse, i and j count from the
 * end.
 *
 * Floats are summed in long double. Integers are summed in 128 bits, and the result keeps the low bits. */
#include "../engine/ref.h"

/* Floats use `real`, and the other dtypes `integer`. */
typedef struct accumulator {
    long double real;
    __int128 integer;
} accumulator;

typedef void (*combine_fn)(accumulator *result, const char *term, tn_dtype dtype);

static void add(accumulator *sum, const char *term, tn_dtype dtype) {
    if (tn_dtype_is_float(dtype))
        sum->real += tn_load_float(term, dtype);
    else
        sum->integer += tn_load_integer(term, dtype);
}

static void keep_max(accumulator *max, const char *term, tn_dtype dtype) {
    if (tn_dtype_is_float(dtype))
        max->real = maximum((double)max->real, tn_load_float(term, dtype));
    else if (tn_load_integer(term, dtype) > max->integer)
        max->integer = tn_load_integer(term, dtype);
}

/* An integer quotient is truncated. */
static accumulator mean_of(accumulator sum, int64_t terms) {
    return (accumulator){.real = sum.real / (long double)terms,
                         .integer = terms > 0 ? sum.integer / terms : 0};
}

static void store(char *address, tn_dtype dtype, accumulator value) {
    if (tn_dtype_is_float(dtype))
        tn_store_float(address, dtype, (double)value.real);
    else
        tn_store_integer(address, dtype, (int64_t)value.integer);
}

static tn_status reduce(const tn_call *call, accumulator identity, combine_fn combine, bool divides) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];
    uint64_t reduced_axes = call->params[TN_REDUCE_AXES].u;
    int64_t count = tn_tensor_count(y);
    int64_t terms = tn_tensor_count(x) / count;

    for (int64_t p = 0; p < count; p++) {
        accumulator result = identity;
        const char *first = (const char *)x->data + offset_among(x, ~reduced_axes, p);
        for (int64_t i = 0; i < terms; i++)
            combine(&result, first + offset_among(x, reduced_axes, i), x->dtype);
        store(element(y, p), y->dtype, divides ? mean_of(result, terms) : result);
    }
    return TN_OK;
}

static tn_status reduce_sum(const tn_call *call) {
    return reduce(call, (accumulator){0}, add, false);
}

static tn_status reduce_mean(const tn_call *call) {
    return reduce(call, (accumulator){0}, add, true);
}

static tn_status reduce_max(const tn_call *call) {
    tn_dtype dtype = call->inputs[0]->dtype;
    accumulator lowest = {.real = -INFINITY};
    if (tn_dtype_is_integer(dtype))
        lowest.integer = tn_integer_min(dtype);
    return reduce(call, lowest, keep_max, false);
}

static tn_status cumsum(const tn_call *call) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];
    int32_t axis = (int32_t)call->params[TN_CUMSUM_AXIS].i;
    bool reverse = call->params[TN_CUMSUM_REVERSE].i;
    bool exclusive = call->params[TN_CUMSUM_EXCLUSIVE].i;
    int64_t length = x->shape[axis];
    int64_t lines = tn_tensor_count(x) / length;

    for (int64_t line = 0; line < lines; line++) {
        accumulator sum = {0};
        for (int64_t step = 0; step < length; step++) {
            int64_t i = reverse ? length - 1 - step : step;
            accumulator before = sum;
            add(&sum, line_element(x, axis, line, i), x->dtype);
            store(line_element(y, axis, line, i), y->dtype, exclusive ? before : sum);
        }
    }
    return TN_OK;
}

REF_KERNEL(reduce_sum, .dtypes = TN_DTYPES(TN_I32, TN_I64, TN_FLOATS), .run = reduce_sum);
REF_KERNEL_OF_VERSION(reduce_mean, 2, .dtypes = TN_DTYPES(TN_I32, TN_I64, TN_FLOATS), .run = reduce_mean);
REF_KERNEL(reduce_max, .dtypes = TN_DTYPES(TN_BOOL, TN_INTEGERS, TN_FLOATS), .run = reduce_max);
REF_KERNEL(cumsum, .dtypes = TN_DTYPES(TN_I32, TN_I64, TN_FLOATS), .run = cumsum);
