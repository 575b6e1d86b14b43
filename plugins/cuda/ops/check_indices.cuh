// Failing a gather whose index is out of range. A kernel finds the first such position, and run waits for it.
// Nothing can wait while a graph is captured, so there the kernel traps, as PyTorch's does: the graph's
// stream then fails.
#pragma once

#include <tenon/kernel/gather.h>

#include "../engine/elements.cuh"
#include "../engine/indexer.cuh"
#include "../engine/launch.cuh"

constexpr uint64_t NO_BAD_INDEX = UINT64_MAX;

struct index_check {
    indexer<1> elements; // Of the indices, in row-major order.
    void *indices;
    bool has_wide_indices;
    fast_divider depth;
    int64_t lengths[TN_MAX_RANK]; // Of the axes of data that the indices are for, in turn.
    uint64_t *first_bad;          // Null in a graph.

    DEVICE void operator()(int64_t position) const {
        int64_t offset = elements.locate(position)[0];
        int64_t index = has_wide_indices ? at<int64_t>(indices, offset) : at<int32_t>(indices, offset);
        int64_t tuple = position;
        int64_t length = lengths[depth.divmod(&tuple)];

        if (index >= -length && index < length)
            return;
#ifdef __CUDA_ARCH__
        if (!first_bad)
            __trap();
#endif
        atomic_min(first_bad, static_cast<uint64_t>(position));
    }
};

inline tn_status prepare_index_check(const tn_call *, tn_prepared *prepared) {
    prepared->flags = TN_KERNEL_WAITS;
    prepared->workspace_size = sizeof(uint64_t);
    return TN_OK;
}

inline tn_status read_back(const tn_call *call, void *target, const void *source, size_t bytes) {
    TRY(CUDA(call->host, cudaMemcpyAsync, target, source, bytes, cudaMemcpyDeviceToHost, stream_of(call)));
    return CUDA(call->host, cudaStreamSynchronize, stream_of(call));
}

inline tn_status fail_on_position(const tn_call *call, int64_t position, int32_t axis) {
    const tn_tensor *indices = call->inputs[1];
    int64_t bits = 0;
    TRY(read_back(call, &bits, tn_element_at(indices, position),
                  static_cast<size_t>(tn_dtype_size(indices->dtype))));
    return tn_fail_on_index(call, tn_load_integer(&bits, indices->dtype), position, axis);
}

// The indices are for the `depth` axes of data from `first_axis` on.
inline tn_status check_indices(const tn_call *call, int32_t first_axis, int32_t depth) {
    const tn_tensor *indices = call->inputs[1];
    tn_loop loop = {};
    tn_loop_add_all(&loop, indices, nullptr, nullptr, nullptr);
    tn_loop_merge(&loop);

    index_check search = {indexer<1>(loop), indices->data, indices->dtype == TN_I64, fast_divider(depth), {},
                          nullptr};
    for (int32_t k = 0; k < depth; k++)
        search.lengths[k] = call->inputs[0]->shape[first_axis + k];

    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    TRY(CUDA(call->host, cudaStreamIsCapturing, stream_of(call), &capture));
    if (capture != cudaStreamCaptureStatusNone)
        return launch_each(call, search.elements.count, search);

    uint64_t first_bad = NO_BAD_INDEX;
    search.first_bad = static_cast<uint64_t *>(call->workspace);
    TRY(CUDA(call->host, cudaMemsetAsync, search.first_bad, 0xff, sizeof first_bad, stream_of(call)));
    TRY(launch_each(call, search.elements.count, search));
    TRY(read_back(call, &first_bad, search.first_bad, sizeof first_bad));
    if (first_bad == NO_BAD_INDEX)
        return TN_OK;
    int64_t position = static_cast<int64_t>(first_bad);
    return fail_on_position(call, position, first_axis + static_cast<int32_t>(position % depth));
}
