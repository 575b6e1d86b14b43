/* resize, in double: y[n, c, i, j] = the sum of x[n, c, row, column] over the taps of i and of j, times both
 * of their weights. <tenon/kernel/resize.h> defines the taps. */
#include <tenon/kernel/resize.h>

#include "../engine/ref.h"

static tn_status resize(const tn_call *call) {
    const tn_tensor *x = call->inputs[0], *y = call->outputs[0];
    const tn_resize_axis height = tn_resize_axis_of(call, 1), width = tn_resize_axis_of(call, 0);

    for (int64_t p = 0, count = tn_tensor_count(y); p < count; p++) {
        int64_t plane = p;
        tn_resize_taps across = tn_resize_taps_of(&width, take_coordinate(&plane, width.resized));
        tn_resize_taps down = tn_resize_taps_of(&height, take_coordinate(&plane, height.resized));

        double sum = -0.0;
        for (int64_t i = 0; i < down.count; i++)
            for (int64_t j = 0; j < across.count; j++) {
                int64_t source = (plane * height.length + down.indices[i]) * width.length + across.indices[j];
                sum += load_number(element(x, source), x->dtype) * (down.weights[i] * across.weights[j]);
            }
        tn_cast_element(element(y, p), y->dtype, &sum, TN_F64);
    }
    return TN_OK;
}

REF_KERNEL(resize, .dtypes = TN_DTYPES(TN_I8, TN_U8, TN_FLOATS), .run = resize);
