// Matrices up to 32 by 32 take one thread each, a whole batch in one launch: balancing, Hessenberg reduction
// and shifted QR. Larger ones go to cuSOLVER.
#include "eigvals_balance.cuh"
#include "eigvals_batch.cuh"
#include "eigvals_hessenberg.cuh"
#include "eigvals_large.cuh"
#include "eigvals_qr.cuh"

namespace {

constexpr int LARGEST_SMALL_ORDER = 32;
constexpr int WARP = 32;

// Matrices that do not fit shared memory go in the workspace, which this many blocks share out.
constexpr int64_t MOST_SPILLING_BLOCKS = 512;

template <class T>
struct small_kernel {
    using R = real_type<T>;
    matrix_batch batch;
    int64_t blocks;
    bool spills;

    // Returns the matrix's `info`. A failure may leave some eigenvalues unwritten.
    DEVICE int32_t find_eigenvalues(const small_matrix<T> &h, int64_t w_offset) const {
        eigenvalue_scaling<R> scaling = {};
        bool finite = balance(h, &scaling);
        if (!finite)
            return TN_EIGVALS_NOT_FINITE;
        reduce_to_hessenberg(h);
        bool converged = iterate_qr(h, [&](int index, complex<R> value) {
            batch.store(w_offset, index, scaling.undo(index, value));
        });
        return converged ? TN_EIGVALS_SOLVED : TN_EIGVALS_NO_CONVERGENCE;
    }

    DEVICE void solve(int64_t matrix, T *entries) const {
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&batch.loop, 0, matrix, offsets);
        small_matrix<T> h = {.entries = entries, .n = static_cast<int>(batch.n), .spacing = WARP};
        for (int row = 0; row < h.n; row++)
            for (int column = 0; column < h.n; column++)
                h(row, column) = batch.load<T>(offsets[1], row, column);
        int32_t outcome = find_eigenvalues(h, offsets[0]);
        if (outcome != TN_EIGVALS_SOLVED)
            for (int index = 0; index < h.n; index++)
                batch.store(offsets[0], index, complex<R>{NAN, NAN});
        batch.report(matrix, offsets[2], outcome);
    }

    DEVICE T *warp_memory(const block &this_block) const {
        if (!spills)
            return reinterpret_cast<T *>(this_block.shared);
        return reinterpret_cast<T *>(batch.header + 1) + this_block.index * batch.n * batch.n * WARP;
    }

    DEVICE void operator()(const block &this_block) const {
        T *memory = warp_memory(this_block);
        this_block.each([&](int thread) {
            for (int64_t matrix = this_block.index * WARP + thread; matrix < batch.matrices;
                 matrix += blocks * WARP)
                solve(matrix, memory + thread);
        });
    }
};

struct small_layout {
    grid size;
    size_t spilled_bytes;
};

small_layout small_layout_for(const matrix_batch &batch, int64_t element_size) {
    size_t warp_bytes = static_cast<size_t>(batch.n * batch.n * WARP * element_size);
    int64_t blocks = divide_up(batch.matrices, WARP);
    if (warp_bytes <= MOST_SHARED_BYTES)
        return {.size = {.blocks = blocks, .threads = WARP, .shared_bytes = warp_bytes}, .spilled_bytes = 0};
    blocks = lesser(blocks, MOST_SPILLING_BLOCKS);
    return {.size = {.blocks = blocks, .threads = WARP, .shared_bytes = 0},
            .spilled_bytes = static_cast<size_t>(blocks) * warp_bytes};
}

template <class T>
tn_status solve_small(const tn_call *call, const matrix_batch &batch) {
    small_layout layout = small_layout_for(batch, sizeof(T));
    small_kernel<T> kernel = {
        .batch = batch, .blocks = layout.size.blocks, .spills = layout.spilled_bytes > 0};
    return launch(call, layout.size, kernel);
}

tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    matrix_batch batch = batch_of(call);
    if (batch.n > LARGEST_SMALL_ORDER)
        return prepare_large(call, prepared, batch.n);
    // Without `info`, run waits to read the first failure from the workspace.
    bool reads_failure = !call->outputs[1];
    size_t spilled_bytes = small_layout_for(batch, tn_dtype_size(call->inputs[0]->dtype)).spilled_bytes;
    bool needs_workspace = reads_failure || spilled_bytes > 0;
    prepared->flags = reads_failure ? TN_KERNEL_WAITS : 0;
    prepared->workspace_size = needs_workspace ? sizeof(workspace_header) + spilled_bytes : 0;
    return TN_OK;
}

tn_status solve_batch(const tn_call *call, const matrix_batch &batch) {
    return with_type<TN_F32, TN_F64, TN_COMPLEXES>(call->inputs[0]->dtype, [&](auto element) {
        using T = decltype(element);
        if (batch.n > LARGEST_SMALL_ORDER)
            return solve_large<T>(call, batch);
        return solve_small<T>(call, batch);
    });
}

tn_status eigvals(const tn_call *call) {
    matrix_batch batch = batch_of(call);
    if (batch.info)
        return solve_batch(call, batch);
    uint64_t first_failure = TN_EIGVALS_NO_FAILURE;
    TRY(CUDA(call->host, cudaMemsetAsync, &batch.header->first_failure, 0xff, sizeof first_failure,
             stream_of(call)));
    TRY(solve_batch(call, batch));
    TRY(CUDA(call->host, cudaMemcpyAsync, &first_failure, &batch.header->first_failure, sizeof first_failure,
             cudaMemcpyDeviceToHost, stream_of(call)));
    TRY(CUDA(call->host, cudaStreamSynchronize, stream_of(call)));
    return tn_eigvals_status(call, first_failure);
}

} // namespace

CUDA_KERNEL(eigvals, prepare, eigvals, TN_F32, TN_F64, TN_COMPLEXES);
