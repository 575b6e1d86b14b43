#include "../engine/ref.h"

/* The input coordinate that an output coordinate copies, or -1 for the constant. */
static int64_t source_of(int64_t coordinate, int64_t length, int64_t before, int64_t after, int64_t mode) {
    int64_t first = before < 0 ? -before : 0, kept = length - first + (after < 0 ? after : 0),
            i = coordinate - (before + first);
    if (i >= 0 && i < kept)
        return first + i;
    if (mode == TN_PAD_CONSTANT)
        return -1;
    if (mode == TN_PAD_EDGE || kept == 1)
        return i < 0 ? first : first + kept - 1;
    int64_t period = mode == TN_PAD_WRAP ? kept : 2 * (kept - 1);
    i = (i % period + period) % period;
    return first + (i < kept ? i : period - i);
}

static tn_status pad(const tn_call *call) {
    const tn_tensor *x = call->inputs[0], *y = call->outputs[0];
    const int64_t *pads = call->params[TN_PAD_PADS].list;
    const uint64_t attribute[2] = {call->params[TN_PAD_VALUE].u, 0};
    const void *constant = call->inputs[2] ? call->inputs[2]->data : attribute;
    for (int64_t p = 0, count = tn_tensor_count(y); p < count; p++) {
        int64_t offset = 0, source = 0, rest = p;
        for (int32_t axis = y->rank - 1; axis >= 0 && source >= 0; rest /= y->shape[axis--]) {
            source = source_of(rest % y->shape[axis], x->shape[axis], pads[axis], pads[y->rank + axis],
                               call->params[TN_PAD_MODE].i);
            offset += offset_along(x, axis, source);
        }
        memcpy(element(y, p), source < 0 ? constant : (const char *)x->data + offset,
               (size_t)tn_dtype_size(y->dtype));
    }
    return TN_OK;
}

REF_KERNEL(pad, .dtypes = TN_DTYPES(TN_BOOL, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES), .run = pad);
