#include "indexing.h"

#include <tenon/kernel/convert.h>
#include <tenon/kernel/gather.h>

tn_status check_indices(const tn_resolution *call, int64_t result_rank) {
    const tn_tensor *data = call->inputs[0], *indices = call->inputs[1];
    if (indices->dtype != TN_I32 && indices->dtype != TN_I64)
        return invalid("indices is %s; it must be i32 or i64", tn_dtype_name(indices->dtype));
    if (result_rank > MAX_RANK)
        return invalid("data has rank %d and indices rank %d, which gives rank %" PRId64 "; the limit is %d",
                       data->rank, indices->rank, result_rank, MAX_RANK);
    return TN_OK;
}

void append_axes(tn_output_shape *result, const tn_tensor *tensor, int32_t first, int32_t end) {
    for (int32_t axis = first; axis < end; axis++)
        result->shape[result->rank++] = tensor->shape[axis];
}

tn_status check_index_values(const tn_call *call, const tn_tensor *indices, int32_t first_axis,
                             int64_t depth) {
    for (int64_t position = 0, count = tn_tensor_count(indices); position < count; position++) {
        int32_t axis = first_axis + (int32_t)(position % depth);
        int64_t index = tn_load_integer(tn_element_at(indices, position), indices->dtype);
        if (!tn_index_is_valid(index, call->inputs[0]->shape[axis]))
            return tn_fail_on_index(call, index, position, axis);
    }
    return TN_OK;
}
