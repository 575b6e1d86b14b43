/* atan2: c = atan2(a, b), by the C library in double, where a and b broadcast. */
#include "../engine/ref.h"

static tn_status angle(const tn_call *call) {
    const tn_tensor *a = call->inputs[0];
    const tn_tensor *b = call->inputs[1];
    const tn_tensor *c = call->outputs[0];

    for (int64_t p = 0, count = tn_tensor_count(c); p < count; p++)
        tn_store_float(element(c, p), c->dtype,
                       atan2(tn_load_float(broadcast_element(a, c, p), c->dtype),
                             tn_load_float(broadcast_element(b, c, p), c->dtype)));
    return TN_OK;
}

REF_KERNEL(atan2, .dtypes = TN_DTYPES(TN_FLOATS), .run = angle);
