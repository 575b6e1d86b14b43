/* copy:      y = x, broadcast
 * gather:    output[outer, i, inner] = data[outer, indices[i], inner]
 * gather_nd: output[batch, i, inner] = data[batch, indices[batch, i, :], inner]
 *
 * A negative index counts from the end. */
#include <tenon/kernel/gather.h>

#include "../engine/ref.h"

static tn_status copy(const tn_call *call) {
    const tn_tensor *y = call->outputs[0];
    for (int64_t p = 0, count = tn_tensor_count(y); p < count; p++)
        memmove(element(y, p), broadcast_element(call->inputs[0], y, p), (size_t)tn_dtype_size(y->dtype));
    return TN_OK;
}

/* Moves an offset in data along an axis, by the index at a position of the indices. */
static tn_status follow_index(const tn_call *call, int64_t position, int32_t axis, int64_t *offset) {
    const tn_tensor *data = call->inputs[0];
    const tn_tensor *indices = call->inputs[1];
    int64_t index = tn_load_integer(element(indices, position), indices->dtype);
    if (!tn_index_is_valid(index, data->shape[axis]))
        return tn_fail_on_index(call, index, position, axis);

    *offset += offset_along(data, axis, index < 0 ? index + data->shape[axis] : index);
    return TN_OK;
}

/* Fills one slice of the output from the axes of data from `first_axis` on, starting at `offset` bytes. */
static void copy_slice(const tn_call *call, int64_t slice, int64_t offset, int32_t first_axis) {
    const tn_tensor *data = call->inputs[0];
    int64_t count = count_within(data, first_axis, data->rank);
    for (int64_t i = 0; i < count; i++)
        memcpy(element(call->outputs[0], slice * count + i),
               (const char *)data->data + offset + offset_within(data, first_axis, data->rank, i),
               (size_t)tn_dtype_size(data->dtype));
}

static tn_status gather(const tn_call *call) {
    const tn_tensor *data = call->inputs[0];
    int32_t axis = (int32_t)call->params[TN_GATHER_AXIS].i;
    int64_t picks = tn_tensor_count(call->inputs[1]);
    int64_t slices = count_within(data, 0, axis) * picks;

    for (int64_t slice = 0; slice < slices; slice++) {
        int64_t offset = offset_within(data, 0, axis, slice / picks);
        tn_status status = follow_index(call, slice % picks, axis, &offset);
        if (status != TN_OK)
            return status;
        copy_slice(call, slice, offset, axis + 1);
    }
    return TN_OK;
}

static tn_status gather_nd(const tn_call *call) {
    const tn_tensor *indices = call->inputs[1];
    int32_t batch_dims = (int32_t)call->params[TN_GATHER_ND_BATCH_DIMS].i;
    int32_t depth = (int32_t)indices->shape[indices->rank - 1];
    int64_t picks = count_within(indices, batch_dims, indices->rank - 1);
    int64_t slices = tn_tensor_count(indices) / depth;

    for (int64_t slice = 0; slice < slices; slice++) {
        int64_t offset = offset_within(call->inputs[0], 0, batch_dims, slice / picks);
        for (int32_t i = 0; i < depth; i++) {
            tn_status status = follow_index(call, slice * depth + i, batch_dims + i, &offset);
            if (status != TN_OK)
                return status;
        }
        copy_slice(call, slice, offset, batch_dims + depth);
    }
    return TN_OK;
}

REF_KERNEL(copy, .dtypes = EVERY_DTYPE, .run = copy);
REF_KERNEL(gather, .dtypes = EVERY_DTYPE, .run = gather);
REF_KERNEL(gather_nd, .dtypes = EVERY_DTYPE, .run = gather_nd);
