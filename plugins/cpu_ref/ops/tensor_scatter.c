/* tensor_scatter: the cache is copied, and then present[b, ..., (index[b] + s) mod capacity, ...] = update[b,
 * ..., s, ...]. The core has checked that only a circular cache wraps. */
#include "../engine/ref.h"

enum { PAST_CACHE, UPDATE, WRITE_INDICES };

static tn_status tensor_scatter(const tn_call *call) {
    const tn_tensor *past = call->inputs[PAST_CACHE], *update = call->inputs[UPDATE];
    const tn_tensor *indices = call->inputs[WRITE_INDICES], *present = call->outputs[0];
    size_t size = (size_t)tn_dtype_size(past->dtype);
    for (int64_t p = 0, count = tn_tensor_count(past); p < count && present->data != past->data; p++)
        memcpy(element(present, p), element(past, p), size);

    int32_t axis = (int32_t)call->params[TN_SCATTER_AXIS].i;
    int64_t capacity = past->shape[axis];
    int64_t inner = count_within(past, axis + 1, past->rank);
    for (int64_t p = 0, count = tn_tensor_count(update); p < count; p++) {
        int64_t outer = p;
        int64_t column = take_coordinate(&outer, inner);
        int64_t step = take_coordinate(&outer, update->shape[axis]);
        int64_t item = outer / count_within(past, 1, axis);

        int64_t start = indices ? tn_load_integer(element(indices, item), indices->dtype) : 0;
        int64_t row = (start % capacity + step) % capacity;
        memcpy(element(present, (outer * capacity + row) * inner + column), element(update, p), size);
    }
    return TN_OK;
}

REF_KERNEL(tensor_scatter, .dtypes = EVERY_DTYPE, .run = tensor_scatter);
