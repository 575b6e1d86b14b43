/* gaussian: part p of y, in row-major order, is value first + p of the stream that <tenon/kernel/gaussian.h>
 * defines. That is mean + std z, where z comes from Philox4x32-10 by Box-Muller. */
#include <tenon/kernel/gaussian.h>

#include "../engine/ref.h"

static double stream_value(const tn_gaussian_stream *stream, uint64_t index, tn_dtype dtype) {
    if (tn_dtype_real(dtype) == TN_F64)
        return tn_gaussian_value_f64(stream, index);
    return tn_gaussian_value_f32(stream, index);
}

static tn_status gaussian(const tn_call *call) {
    const tn_tensor *y = call->outputs[0];
    tn_gaussian_stream stream = tn_gaussian_stream_of(call->params, y->dtype);
    uint64_t index = stream.first;
    int64_t count = tn_tensor_count(y);

    for (int64_t p = 0; p < count; p++)
        for (int part = 0; part < part_count(y->dtype); part++) {
            store_part(element(y, p), y->dtype, part, stream_value(&stream, index, y->dtype));
            index++;
        }
    return TN_OK;
}

REF_KERNEL(gaussian, .dtypes = TN_DTYPES(TN_FLOATS, TN_COMPLEXES), .run = gaussian);
