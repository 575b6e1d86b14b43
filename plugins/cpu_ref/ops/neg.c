/* neg: y = -x. */
#include "../engine/ref.h"

/* Integers wrap, so the lowest value gives itself. */
static void negate(char *y, const char *x, tn_dtype dtype) {
    if (tn_dtype_is_integer(dtype)) {
        tn_store_integer(y, dtype, (int64_t)(0 - (uint64_t)tn_load_integer(x, dtype)));
        return;
    }
    store_part(y, dtype, 0, -load_part(x, dtype, 0));
    if (tn_dtype_is_complex(dtype))
        store_part(y, dtype, 1, -load_part(x, dtype, 1));
}

static tn_status neg(const tn_call *call) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];
    int64_t count = tn_tensor_count(y);

    for (int64_t p = 0; p < count; p++)
        negate(element(y, p), element(x, p), y->dtype);
    return TN_OK;
}

REF_KERNEL(neg, .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS, TN_COMPLEXES), .run = neg);
