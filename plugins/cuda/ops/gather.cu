// copy, gather and gather_nd. For gather, y[outer, picks, inner] = data[outer, indices[picks], inner].
// An index that is out of range reads nothing, and check_indices reports it.
#include "../engine/map.cuh"
#include "../engine/move.cuh"
#include "check_indices.cuh"

namespace {

enum { OUTPUT, DATA, INDICES };

struct gather_route {
    indexer<3> elements; // Of the output. The axes that are indexed do not move in data.
    void *indices;
    bool has_wide_indices;

    // The indices for one element lie `index_step` apart, and each selects along one of `axes`.
    int64_t depth, index_step;
    struct {
        int64_t length, stride;
    } axes[TN_MAX_RANK];

    DEVICE movement find(int64_t position) const {
        offsets<3> place = elements.locate(position);
        movement found = {.target = place[OUTPUT], .source = place[DATA], .has_source = true};
        ROLLED
        for (int64_t k = 0; k < depth; k++) {
            int64_t offset = place[INDICES] + k * index_step;
            int64_t index = has_wide_indices ? at<int64_t>(indices, offset) : at<int32_t>(indices, offset);

            if (index < 0)
                index += axes[k].length;
            if (index >= 0 && index < axes[k].length)
                found.source += index * axes[k].stride;
            else
                found.has_source = false;
        }
        return found;
    }

    template <class T>
    DEVICE T filler() const {
        return {};
    }
};

int64_t stride_of(const tn_tensor *tensor, int32_t axis) {
    return tn_broadcast_stride(tensor, tensor->rank - 1 - axis);
}

// Rows that are contiguous and aligned move in packets.
bool widen_to_packets(const tn_call *call, const gather_route &route, tn_loop *loop) {
    tn_loop_axis &row = loop->axes[0];
    int64_t size = tn_dtype_size(call->outputs[0]->dtype);
    uint64_t starts = reinterpret_cast<uintptr_t>(call->outputs[0]->data) |
                      reinterpret_cast<uintptr_t>(call->inputs[0]->data) |
                      static_cast<uint64_t>(row.length * size);
    for (int32_t axis = 1; axis < loop->rank; axis++)
        starts |= static_cast<uint64_t>(loop->axes[axis].stride[OUTPUT] | loop->axes[axis].stride[DATA]);
    for (int64_t k = 0; k < route.depth; k++)
        starts |= static_cast<uint64_t>(route.axes[k].stride);

    if (row.stride[OUTPUT] != size || row.stride[DATA] != size || row.stride[INDICES] != 0 ||
        starts % PACKET_BYTES != 0)
        return false;

    row = {row.length * size / PACKET_BYTES, {PACKET_BYTES, PACKET_BYTES, 0, 0}};
    return true;
}

// The output has the axes of data before `first`, then `picking` axes of the indices, and then the axes of
// data after the `depth` that are indexed. In gather_nd, the indices share those first axes.
tn_status gather_slices(const tn_call *call, int32_t first, int32_t picking, int32_t depth,
                        bool shares_axes) {
    const tn_tensor *data = call->inputs[0], *indices = call->inputs[1], *y = call->outputs[0];

    tn_loop loop = {};
    for (int32_t axis = y->rank - 1; axis >= 0; axis--) {
        int64_t in_data = 0;
        if (axis >= first + picking)
            in_data = stride_of(data, axis - picking + depth);
        else if (axis < first)
            in_data = stride_of(data, axis);

        int64_t in_indices = 0;
        if (shares_axes && axis < first + picking)
            in_indices = stride_of(indices, axis);
        else if (axis >= first && axis < first + picking)
            in_indices = stride_of(indices, axis - first);

        tn_loop_add(&loop, y->shape[axis], stride_of(y, axis), in_data, in_indices, 0);
    }
    tn_loop_sort(&loop, OUTPUT);
    tn_loop_merge(&loop);

    gather_route route = {};
    route.indices = indices->data;
    route.has_wide_indices = indices->dtype == TN_I64;
    route.depth = depth;
    route.index_step = tn_broadcast_stride(indices, 0);
    for (int32_t k = 0; k < depth; k++)
        route.axes[k] = {data->shape[first + k], stride_of(data, first + k)};

    bool in_packets = widen_to_packets(call, route, &loop);
    route.elements = indexer<3>(loop);
    auto move_as = [&](auto element) { return move<decltype(element)>(call, route.elements.count, route); };

    // The check waits for the stream. It comes first, so that the caller need not wait for the gather too.
    TRY(check_indices(call, first, depth));
    return in_packets ? move_as(packet<uint32_t, 4>{}) : dispatch_size(y->dtype, move_as);
}

tn_status gather(const tn_call *call) {
    return gather_slices(call, static_cast<int32_t>(call->params[TN_GATHER_AXIS].i), call->inputs[1]->rank, 1,
                         false);
}

tn_status gather_nd(const tn_call *call) {
    const tn_tensor *indices = call->inputs[1];
    int32_t shared = static_cast<int32_t>(call->params[TN_GATHER_ND_BATCH_DIMS].i);
    int32_t depth = static_cast<int32_t>(indices->shape[indices->rank - 1]);
    return gather_slices(call, shared, indices->rank - 1 - shared, depth, true);
}

tn_status copy(const tn_call *call) {
    return copy_elements(call, broadcast_problem(call->outputs[0], call->inputs[0]), call->outputs[0]->dtype);
}

} // namespace

CUDA_KERNEL(copy, nullptr, copy, TN_BOOL, TN_INTEGERS, TN_INTEGERS_16, TN_FLOATS, TN_COMPLEXES);
CUDA_KERNEL(gather, prepare_index_check, gather, TN_BOOL, TN_INTEGERS, TN_INTEGERS_16, TN_FLOATS,
            TN_COMPLEXES);
CUDA_KERNEL(gather_nd, prepare_index_check, gather_nd, TN_BOOL, TN_INTEGERS, TN_INTEGERS_16, TN_FLOATS,
            TN_COMPLEXES);
