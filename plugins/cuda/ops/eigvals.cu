// A whole batch is solved in one launch and in shared memory: balancing, Hessenberg reduction and shifted QR.
// A tiny matrix takes one thread, and a larger one a warp. Those that do not fit go to cuSOLVER.
#include "eigvals_balance.cuh"
#include "eigvals_batch.cuh"
#include "eigvals_hessenberg.cuh"
#include "eigvals_large.cuh"
#include "eigvals_qr.cuh"

namespace {

// On an H200 a thread for each matrix was faster than a warp up to about here.
constexpr int64_t LARGEST_FOR_A_THREAD = 11;

// A multiprocessor runs at most 32 blocks, so blocks of one warp would leave it half empty.
constexpr int64_t MAX_WARPS_IN_A_BLOCK = 4;

// The matrix's `info`. A failure may leave some eigenvalues unwritten.
template <class T, class Team>
DEVICE int32_t find_eigenvalues(const matrix_batch &batch, const small_matrix<T, Team> &h, int64_t w_offset) {
    using R = real_type<T>;
    eigenvalue_scaling<R> scaling = {};
    bool finite = balance(h, &scaling);
    if (!finite)
        return TN_EIGVALS_NOT_FINITE;

    reduce_to_hessenberg(h);
    bool converged = iterate_qr(
        h, [&](int index, complex<R> value) { batch.store(w_offset, index, scaling.undo(index, value)); });
    return converged ? TN_EIGVALS_SOLVED : TN_EIGVALS_NO_CONVERGENCE;
}

template <class T, class Team>
DEVICE void solve(const matrix_batch &batch, int64_t matrix, T *entries) {
    int64_t offsets[TN_LOOP_OPERANDS];
    tn_loop_offsets(&batch.loop, 0, matrix, offsets);
    small_matrix<T, Team> h = {.entries = entries, .n = static_cast<int>(batch.n)};
    Team::each(0, h.n - 1, [&](int column) {
        for (int row = 0; row < h.n; row++)
            h(row, column) = batch.load<T>(offsets[1], row, column);
    });

    int32_t outcome = find_eigenvalues(batch, h, offsets[0]);
    if (outcome != TN_EIGVALS_SOLVED)
        Team::each(0, h.n - 1, [&](int index) {
            batch.store(offsets[0], index, complex<real_type<T>>{NAN, NAN});
        });
    Team::once([&] { batch.report(matrix, offsets[2], outcome); });
}

// A block is one warp.
template <class T>
struct thread_kernel {
    matrix_batch batch;

    DEVICE void operator()(const block &this_block) const {
        this_block.each_thread([&](int thread) {
            int64_t matrix = this_block.index * WARP + thread;
            if (matrix < batch.matrices)
                solve<T, one_thread>(batch, matrix, reinterpret_cast<T *>(this_block.shared) + thread);
        });
    }
};

template <class T>
struct warp_kernel {
    matrix_batch batch;
    int64_t matrix_bytes;

    DEVICE void operator()(const block &this_block) const {
        this_block.each_warp([&](int warp) {
            int64_t matrix = this_block.index * (this_block.threads / WARP) + warp;
            if (matrix < batch.matrices)
                solve<T, one_warp>(batch, matrix, &at<T>(this_block.shared, warp * matrix_bytes));
        });
    }
};

enum class solver { THREAD, WARP, LIBRARY };

struct eigvals_plan {
    solver chosen;
    int64_t matrix_bytes;
    geev_problem large;
};

tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    auto *plan = static_cast<eigvals_plan *>(prepared->allocate_plan(prepared, sizeof(eigvals_plan)));
    if (!plan)
        return tn_fail(call->host, TN_OUT_OF_MEMORY, "out of memory");

    int shared_bytes = 0;
    TRY(max_shared_bytes(call, &shared_bytes));
    int64_t n = batch_of(call).n;
    int64_t size = tn_dtype_size(call->inputs[0]->dtype);

    if (n > shared_bytes || n * (n | 1) * size > shared_bytes) {
        plan->chosen = solver::LIBRARY;
        return prepare_large(call, prepared, n, &plan->large);
    }

    bool suits_thread =
        n <= LARGEST_FOR_A_THREAD && n * n * size * WARP <= static_cast<int64_t>(DEFAULT_SHARED_BYTES);
    plan->chosen = suits_thread ? solver::THREAD : solver::WARP;
    plan->matrix_bytes = n * (suits_thread ? n : n | 1) * size;

    // Without `info`, run waits to read the first failure from the workspace.
    if (!call->outputs[1]) {
        prepared->flags = TN_KERNEL_WAITS;
        prepared->workspace_size = sizeof(workspace_header);
    }
    return TN_OK;
}

// A small batch is spread over all the multiprocessors.
grid grid_of_warps(int64_t matrices, int64_t matrix_bytes) {
    bool is_plenty = matrices * WARP >= SATURATING_THREADS &&
                     matrix_bytes * MAX_WARPS_IN_A_BLOCK <= static_cast<int64_t>(DEFAULT_SHARED_BYTES);
    int64_t warps = is_plenty ? MAX_WARPS_IN_A_BLOCK : 1;
    return {divide_up(matrices, warps), static_cast<int>(warps * WARP),
            static_cast<size_t>(warps * matrix_bytes)};
}

tn_status solve_batch(const tn_call *call, const matrix_batch &batch) {
    const auto *plan = static_cast<const eigvals_plan *>(call->plan);
    return dispatch_dtype<TN_F32, TN_F64, TN_COMPLEXES>(call->inputs[0]->dtype, [&](auto element) {
        using T = decltype(element);
        if (plan->chosen == solver::LIBRARY)
            return solve_large<T>(call, batch, plan->large);
        if (plan->chosen == solver::WARP)
            return launch(call, grid_of_warps(batch.matrices, plan->matrix_bytes),
                          warp_kernel<T>{batch, plan->matrix_bytes});
        grid size = {divide_up(batch.matrices, WARP), WARP, static_cast<size_t>(WARP * plan->matrix_bytes)};
        return launch(call, size, thread_kernel<T>{batch});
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
