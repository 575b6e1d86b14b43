// How the eigvals kernels reach their matrices, results and workspace.
#pragma once

#include <tenon/kernel/eigvals.h>

#include "../engine/elements.cuh"

struct alignas(64) workspace_header {
    uint64_t first_failure;
    uint64_t complement_of_largest; // Of the bits of a large matrix's largest part.
    int solver_info;
};

// The offsets that its functions take are those of one matrix, from the batch's loop.
struct matrix_batch : tn_eigvals_batch {
    void *w, *x, *info;
    workspace_header *header;

    template <class T>
    DEVICE T load(int64_t x_offset, int64_t row, int64_t column) const {
        return at<T>(x, x_offset + row * row_stride + column * column_stride);
    }

    template <class R>
    DEVICE void store(int64_t w_offset, int64_t index, complex<R> eigenvalue) const {
        at<complex<R>>(w, w_offset + index * value_stride) = eigenvalue;
    }

    DEVICE void report(int64_t matrix, int64_t info_offset, int32_t outcome) const {
        if (info)
            at<int32_t>(info, info_offset) = outcome;
        else if (outcome != TN_EIGVALS_SOLVED)
            atomic_min(&header->first_failure, tn_eigvals_failure(matrix, outcome));
    }
};

inline matrix_batch batch_of(const tn_call *call) {
    matrix_batch batch = {};
    tn_eigvals_batch_of(call, &batch);
    batch.w = call->outputs[0]->data;
    batch.x = call->inputs[0]->data;
    batch.info = call->outputs[1] ? call->outputs[1]->data : nullptr;
    batch.header = static_cast<workspace_header *>(call->workspace);
    return batch;
}
