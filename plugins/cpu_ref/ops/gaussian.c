#include <tenon/kernel/gaussian.h>

#include "../engine/ref.h"

static tn_status gaussian(const tn_call *call) {
    const tn_tensor *y = call->outputs[0];
    tn_gaussian_stream stream = tn_gaussian_stream_of(call->params, y->dtype);
    uint64_t index = stream.first;
    for (int64_t p = 0, count = tn_tensor_count(y); p < count; p++)
        for (int part = 0; part < part_count(y->dtype); part++, index++) {
            double value = tn_dtype_real(y->dtype) == TN_F64 ? tn_gaussian_value_f64(&stream, index)
                                                             : tn_gaussian_value_f32(&stream, index);
            store_part(element(y, p), y->dtype, part, value);
        }
    return TN_OK;
}

REF_KERNEL(gaussian, .dtypes = TN_DTYPES(TN_FLOATS, TN_COMPLEXES), .run = gaussian);
