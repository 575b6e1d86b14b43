/* equal, less and their kin: c = a OP b, which is false if a or b is NaN.
 * max and min:               c = the larger or smaller of a and b, where NaN wins and +0 is above -0.
 * arg_max:                   y = the index of a line's first maximum, or of its last, where NaN wins. */
#include "../engine/ref.h"

/* How a compares with b. A pair with a NaN has none of these bits. */
enum { LESS = 1, EQUAL = 2, GREATER = 4 };

static int order_of(const char *a, const char *b, tn_dtype dtype) {
    if (tn_dtype_is_float(dtype)) {
        double left = tn_load_float(a, dtype);
        double right = tn_load_float(b, dtype);
        return LESS * (left < right) | EQUAL * (left == right) | GREATER * (left > right);
    }

    int64_t left = tn_load_integer(a, dtype);
    int64_t right = tn_load_integer(b, dtype);
    return LESS * (left < right) | EQUAL * (left == right) | GREATER * (left > right);
}

/* The kernel's data is the orders that give true. */
static tn_status compare(const tn_call *call) {
    const tn_tensor *a = call->inputs[0];
    const tn_tensor *b = call->inputs[1];
    const tn_tensor *c = call->outputs[0];
    const int *wanted = call->kernel_data;

    for (int64_t p = 0, count = tn_tensor_count(c); p < count; p++) {
        int order = order_of(broadcast_element(a, c, p), broadcast_element(b, c, p), a->dtype);
        tn_store_integer(element(c, p), TN_BOOL, (order & *wanted) != 0);
    }
    return TN_OK;
}

/* The kernel's data is the order in which a wins. */
static tn_status choose(const tn_call *call) {
    const tn_tensor *c = call->outputs[0];
    const int *winning = call->kernel_data;
    double sign = *winning == GREATER ? 1 : -1; /* min(a, b) is -max(-a, -b). */
    tn_dtype dtype = c->dtype;

    for (int64_t p = 0, count = tn_tensor_count(c); p < count; p++) {
        const char *a = broadcast_element(call->inputs[0], c, p);
        const char *b = broadcast_element(call->inputs[1], c, p);
        if (tn_dtype_is_float(dtype))
            tn_store_float(element(c, p), dtype,
                           sign * maximum(sign * tn_load_float(a, dtype), sign * tn_load_float(b, dtype)));
        else
            tn_store_integer(element(c, p), dtype,
                             tn_load_integer(order_of(a, b, dtype) == *winning ? a : b, dtype));
    }
    return TN_OK;
}

/* Here NaN is above every number, and equal to itself. */
static int order_with_nan(const char *a, const char *b, tn_dtype dtype) {
    bool a_is_nan = isnan(load_number(a, dtype));
    bool b_is_nan = isnan(load_number(b, dtype));
    if (a_is_nan)
        return b_is_nan ? EQUAL : GREATER;
    return b_is_nan ? LESS : order_of(a, b, dtype);
}

static tn_status arg_max(const tn_call *call) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];
    int32_t axis = (int32_t)call->params[TN_ARG_MAX_AXIS].i;
    int replacing = call->params[TN_ARG_MAX_SELECT_LAST].i ? GREATER | EQUAL : GREATER;

    for (int64_t line = 0, lines = tn_tensor_count(y); line < lines; line++) {
        const char *first = line_element(x, axis, line, 0);
        int64_t best = 0;
        for (int64_t i = 1; i < x->shape[axis]; i++) {
            int order = order_with_nan(first + offset_along(x, axis, i), first + offset_along(x, axis, best),
                                       x->dtype);
            if (order & replacing)
                best = i;
        }
        tn_store_integer(element(y, line), TN_I64, best);
    }
    return TN_OK;
}

#define NUMBERS TN_DTYPES(TN_INTEGERS, TN_FLOATS)
REF_KERNEL(equal, .dtypes = TN_DTYPES(TN_BOOL, TN_INTEGERS, TN_FLOATS), .run = compare,
           .data = &(const int){EQUAL});
REF_KERNEL(less, .dtypes = NUMBERS, .run = compare, .data = &(const int){LESS});
REF_KERNEL(less_or_equal, .dtypes = NUMBERS, .run = compare, .data = &(const int){LESS | EQUAL});
REF_KERNEL(greater, .dtypes = NUMBERS, .run = compare, .data = &(const int){GREATER});
REF_KERNEL(greater_or_equal, .dtypes = NUMBERS, .run = compare, .data = &(const int){GREATER | EQUAL});
REF_KERNEL(max, .dtypes = NUMBERS, .run = choose, .data = &(const int){GREATER});
REF_KERNEL(min, .dtypes = NUMBERS, .run = choose, .data = &(const int){LESS});
REF_KERNEL(arg_max, .dtypes = NUMBERS, .run = arg_max);
