/* reduce_sum, reduce_max and cumsum. Floats are summed in long double, and integers wrap. */
#include "../engine/ref.h"

typedef struct total {
    long double real;
    int64_t whole;
} total;

static void add(total *to, const char *at, tn_dtype dtype) {
    if (tn_dtype_is_float(dtype))
        to->real += tn_load_float(at, dtype);
    else
        to->whole = (int64_t)((uint64_t)to->whole + (uint64_t)tn_load_integer(at, dtype));
}

/* NaN beats everything, and +0 beats -0. */
static void raise_to(total *to, const char *at, tn_dtype dtype) {
    if (tn_dtype_is_float(dtype)) {
        double x = tn_load_float(at, dtype);
        if (isnan(x) || x > to->real || (x == to->real && !signbit(x)))
            to->real = x;
    } else if (tn_load_integer(at, dtype) > to->whole) {
        to->whole = tn_load_integer(at, dtype);
    }
}

static void store(char *at, tn_dtype dtype, total value) {
    if (tn_dtype_is_float(dtype))
        tn_store_float(at, dtype, (double)value.real);
    else
        tn_store_integer(at, dtype, value.whole);
}

/* The offset of a row-major position among the axes in `mask`. */
static int64_t offset_among(const tn_tensor *x, uint64_t mask, int64_t position) {
    int64_t offset = 0;
    for (int32_t axis = x->rank - 1; axis >= 0; axis--)
        if (mask >> axis & 1) {
            offset += offset_along(x, axis, position % x->shape[axis]);
            position /= x->shape[axis];
        }
    return offset;
}

static tn_status reduce(const tn_call *call, total start,
                        void (*combine)(total *to, const char *at, tn_dtype dtype)) {
    const tn_tensor *x = call->inputs[0], *y = call->outputs[0];
    uint64_t reduced = call->params[TN_REDUCE_AXES].u;
    int64_t count = tn_tensor_count(y), terms = tn_tensor_count(x) / count;
    for (int64_t p = 0; p < count; p++) {
        total result = start;
        for (int64_t i = 0; i < terms; i++)
            combine(&result,
                    (const char *)x->data + offset_among(x, ~reduced, p) + offset_among(x, reduced, i),
                    x->dtype);
        store(element(y, p), y->dtype, result);
    }
    return TN_OK;
}

static tn_status reduce_sum(const tn_call *call) {
    return reduce(call, (total){0}, add);
}

static tn_status reduce_max(const tn_call *call) {
    tn_dtype dtype = call->inputs[0]->dtype;
    return reduce(call,
                  (total){.real = -INFINITY, .whole = tn_dtype_is_integer(dtype) ? tn_integer_min(dtype) : 0},
                  raise_to);
}

static tn_status cumsum(const tn_call *call) {
    const tn_tensor *x = call->inputs[0], *y = call->outputs[0];
    int32_t axis = (int32_t)call->params[TN_CUMSUM_AXIS].i;
    int64_t length = x->shape[axis];
    uint64_t others = ~(1ULL << axis);
    for (int64_t line = 0, lines = tn_tensor_count(x) / length; line < lines; line++) {
        total sum = {0};
        for (int64_t step = 0; step < length; step++) {
            int64_t i = call->params[TN_CUMSUM_REVERSE].i ? length - 1 - step : step;
            total before = sum;
            add(&sum, (const char *)x->data + offset_among(x, others, line) + offset_along(x, axis, i),
                x->dtype);
            store((char *)y->data + offset_among(y, others, line) + offset_along(y, axis, i), y->dtype,
                  call->params[TN_CUMSUM_EXCLUSIVE].i ? before : sum);
        }
    }
    return TN_OK;
}

REF_KERNEL(reduce_sum, .dtypes = TN_DTYPES(TN_I32, TN_I64, TN_FLOATS), .run = reduce_sum);
REF_KERNEL(reduce_max, .dtypes = TN_DTYPES(TN_BOOL, TN_INTEGERS, TN_FLOATS), .run = reduce_max);
REF_KERNEL(cumsum, .dtypes = TN_DTYPES(TN_I32, TN_I64, TN_FLOATS), .run = cumsum);
