// Matrices up to 32 by 32 take one thread each, a whole batch in one launch. Larger ones go to cuSOLVER one
// at a time, in double.
#include <tenon/kernel/eigvals.h>

#include "../engine/libraries.h"
#include "eigvals_solver.cuh"

namespace {

constexpr int LARGEST_OWN = 32, WARP = 32;

// Matrices that do not fit shared memory go in the workspace, which this many blocks share out.
constexpr int64_t MOST_SPILLING_BLOCKS = 512;

// The start of the workspace.
struct alignas(64) notes {
    uint64_t first_failure;
    uint64_t complement_of_largest; // Of the bits of a large matrix's largest part.
    int solver_info;
};

struct batch : tn_eigvals_batch {
    void *w, *x, *info;
    notes *noted;

    DEVICE void report(int64_t matrix, int64_t info_offset, int32_t outcome) const {
        if (info)
            at<int32_t>(info, info_offset) = outcome;
        else if (outcome != TN_EIGVALS_SOLVED)
            lower_atomically(&noted->first_failure, tn_eigvals_failure(matrix, outcome));
    }
};

batch batch_of(const tn_call *call) {
    batch made = {};
    tn_eigvals_batch_of(call, &made);
    made.w = call->outputs[0]->data;
    made.x = call->inputs[0]->data;
    made.info = call->outputs[1] ? call->outputs[1]->data : nullptr;
    made.noted = static_cast<notes *>(call->workspace);
    return made;
}

template <class T>
struct solve_small {
    using R = typename solver<T>::R;
    batch all;
    int64_t blocks;
    bool spills;

    DEVICE void solve(int64_t matrix, T *entries) const {
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&all.loop, 0, matrix, offsets);
        solver<T> own = {entries, static_cast<int>(all.n), WARP};
        for (int row = 0; row < own.n; row++)
            for (int column = 0; column < own.n; column++)
                own.h(row, column) =
                    at<T>(all.x, offsets[1] + row * all.row_stride + column * all.column_stride);
        auto emit = [&](int index, complex<R> value) {
            at<complex<R>>(all.w, offsets[0] + index * all.value_stride) = value;
        };
        int32_t outcome = TN_EIGVALS_NOT_FINITE;
        if (own.balance()) {
            own.reduce();
            outcome = own.iterate(emit) ? TN_EIGVALS_SOLVED : TN_EIGVALS_NO_CONVERGENCE;
        }
        for (int index = 0; outcome != TN_EIGVALS_SOLVED && index < own.n; index++)
            emit(index, {NAN, NAN});
        all.report(matrix, offsets[2], outcome);
    }

    DEVICE void operator()(const block &own) const {
        T *room = spills ? reinterpret_cast<T *>(all.noted + 1) + own.index * all.n * all.n * WARP
                         : reinterpret_cast<T *>(own.shared);
        own.each([&](int thread) {
            for (int64_t matrix = own.index * WARP + thread; matrix < all.matrices; matrix += blocks * WARP)
                solve(matrix, room + thread);
        });
    }
};

struct small_layout {
    grid size;
    size_t spilled_bytes;
};

small_layout layout_for(const batch &all, int64_t element_size) {
    size_t warp_bytes = static_cast<size_t>(all.n * all.n * WARP * element_size);
    int64_t blocks = divide_up(all.matrices, WARP);
    if (warp_bytes <= MOST_SHARED_BYTES)
        return {{blocks, WARP, warp_bytes}, 0};
    blocks = lesser(blocks, MOST_SPILLING_BLOCKS);
    return {{blocks, WARP, 0}, static_cast<size_t>(blocks) * warp_bytes};
}

// What a large matrix is divided by. A tiny one is brought up to 1. A huge one comes down only as far as its
// squares need, so that its small entries survive.
DEVICE double large_scale(double largest) {
    constexpr double CEILING = 0x1p400;
    if (largest < 1)
        return power_of_two(largest);
    return largest > CEILING ? power_of_two(largest / CEILING) : 1;
}

// The three passes around cuSOLVER: find the largest part, make a scaled copy, and write the results.
// A matrix that is not finite becomes zeros, since no solver is trusted with one.
template <class T>
struct large_pass {
    using R = typename solver<T>::R;
    enum step { SURVEY, COPY, FINISH } now;
    batch all;
    int64_t matrix;
    double *copy;
    const complex<double> *values;

    DEVICE void operator()(int64_t index) const {
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&all.loop, 0, matrix, offsets);
        complex<R> entry = as_complex(
            at<T>(all.x, offsets[1] + index % all.n * all.row_stride + index / all.n * all.column_stride));
        if (now == SURVEY) {
            uint64_t re = tn_f64_bits(entry.re) & INT64_MAX, im = tn_f64_bits(entry.im) & INT64_MAX;
            lower_atomically(&all.noted->complement_of_largest, ~(re > im ? re : im));
            return;
        }
        double largest = tn_f64_from_bits(~all.noted->complement_of_largest), scale = large_scale(largest);
        bool finite = largest <= DBL_MAX;
        if (now == COPY) {
            constexpr int PARTS = solver<T>::IS_REAL ? 1 : 2;
            for (int part = 0; part < PARTS; part++)
                copy[index * PARTS + part] = finite ? (part ? entry.im : entry.re) / scale : 0;
            return;
        }
        int32_t outcome = !finite                  ? TN_EIGVALS_NOT_FINITE
                          : all.noted->solver_info ? TN_EIGVALS_NO_CONVERGENCE
                                                   : TN_EIGVALS_SOLVED;
        complex<double> value =
            outcome == TN_EIGVALS_SOLVED ? values[index] * scale : complex<double>{NAN, NAN};
        at<complex<R>>(all.w, offsets[0] + index * all.value_stride) = {static_cast<R>(value.re),
                                                                        static_cast<R>(value.im)};
        if (index == 0)
            all.report(matrix, offsets[2], outcome);
    }
};

// Where the parts of a large problem lie in the workspace. Each starts on 256 bytes, as cuSOLVER's own
// allocations do.
struct large_layout {
    size_t values, work;
};

large_layout large_layout_for(int64_t n, bool is_complex) {
    size_t values = static_cast<size_t>(divide_up(n * n * (is_complex ? 16 : 8), 256) * 256);
    return {values, values + static_cast<size_t>(divide_up(n * 16, 256) * 256)};
}

template <class T>
tn_status solve_large(const tn_call *call, const batch &all) {
    using pass = large_pass<T>;
    geev_problem problem = *static_cast<const geev_problem *>(call->plan);
    large_layout places = large_layout_for(all.n, problem.is_complex);
    char *start = reinterpret_cast<char *>(
        (reinterpret_cast<uintptr_t>(call->workspace) + sizeof(notes) + 255) / 256 * 256);
    problem.matrix = start;
    problem.values = start + places.values;
    problem.work = start + places.work;
    problem.info = &all.noted->solver_info;
    for (int64_t matrix = 0; matrix < all.matrices; matrix++) {
        auto kernel = [&](typename pass::step now) {
            return pass{now, all, matrix, static_cast<double *>(problem.matrix),
                        static_cast<complex<double> *>(problem.values)};
        };
        TRY(CUDA(call->host, cudaMemsetAsync, &all.noted->complement_of_largest, 0xff, sizeof(uint64_t),
                 stream_of(call)));
        TRY(launch_each(call, all.n * all.n, kernel(pass::SURVEY)));
        TRY(launch_each(call, all.n * all.n, kernel(pass::COPY)));
        TRY(geev_solve(call, problem));
        TRY(launch_each(call, all.n, kernel(pass::FINISH)));
    }
    return TN_OK;
}

tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    batch all = batch_of(call);
    tn_dtype dtype = call->inputs[0]->dtype;
    prepared->flags = !call->outputs[1] || all.n > LARGEST_OWN ? TN_KERNEL_WAITS : 0;
    if (all.n <= LARGEST_OWN) {
        size_t spilled = layout_for(all, tn_dtype_size(dtype)).spilled_bytes;
        prepared->workspace_size = spilled || !call->outputs[1] ? sizeof(notes) + spilled : 0;
        return TN_OK;
    }
    geev_problem *problem =
        static_cast<geev_problem *>(prepared->allocate_plan(prepared, sizeof(geev_problem)));
    if (!problem)
        return tn_fail(call->host, TN_OUT_OF_MEMORY, "out of memory");
    problem->n = all.n;
    problem->is_complex = tn_dtype_is_complex(dtype);
    TRY(geev_measure(call, problem));
    prepared->workspace_size =
        sizeof(notes) + 256 + large_layout_for(all.n, problem->is_complex).work + problem->work_bytes;
    return TN_OK;
}

tn_status eigvals(const tn_call *call) {
    batch all = batch_of(call);
    uint64_t first_failure = TN_EIGVALS_NO_FAILURE;
    if (!all.info)
        TRY(CUDA(call->host, cudaMemsetAsync, &all.noted->first_failure, 0xff, sizeof first_failure,
                 stream_of(call)));
    auto solve = [&](auto element) {
        using T = decltype(element);
        if (all.n > LARGEST_OWN)
            return solve_large<T>(call, all);
        small_layout layout = layout_for(all, sizeof(T));
        return launch(call, layout.size, solve_small<T>{all, layout.size.blocks, layout.spilled_bytes > 0});
    };
    TRY((with_type<TN_F32, TN_F64, TN_COMPLEXES>(call->inputs[0]->dtype, solve)));
    if (!all.info) {
        TRY(CUDA(call->host, cudaMemcpyAsync, &first_failure, &all.noted->first_failure, sizeof first_failure,
                 cudaMemcpyDeviceToHost, stream_of(call)));
        TRY(CUDA(call->host, cudaStreamSynchronize, stream_of(call)));
    }
    return tn_eigvals_status(call, first_failure);
}

} // namespace

CUDA_KERNEL(eigvals, prepare, eigvals, TN_F32, TN_F64, TN_COMPLEXES);
