/* cast: y = x in y's dtype, by tn_cast_element. A float rounds once to a float, and truncates and saturates
 * to an integer. An integer keeps its low bits in another integer dtype. */
#include "../engine/ref.h"

static tn_status cast(const tn_call *call) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];
    int64_t count = tn_tensor_count(y);

    for (int64_t p = 0; p < count; p++)
        tn_cast_element(element(y, p), y->dtype, element(x, p), x->dtype);
    return TN_OK;
}

REF_KERNEL_OF_VERSION(cast, 2, .dtypes = TN_DTYPES(TN_BOOL, TN_INTEGERS, TN_INTEGERS_16, TN_FLOATS),
                      .run = cast);
