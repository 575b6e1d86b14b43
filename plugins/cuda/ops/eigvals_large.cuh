// The eigenvalues of large matrices, by cuSOLVER: one at a time, in double.
#pragma once

#include "../engine/solver.h"
#include "eigvals_batch.cuh"
#include "eigvals_matrix.cuh"

// What a large matrix is divided by. A tiny one is brought up to 1. A huge one comes down only as far as its
// squares need, so that its small entries survive.
DEVICE double large_scale(double largest) {
    constexpr double CEILING = 0x1p400;
    if (largest < 1)
        return power_of_two(largest);
    if (largest > CEILING)
        return power_of_two(largest / CEILING);
    return 1;
}

enum class large_pass { FIND_LARGEST, COPY_SCALED, WRITE_RESULTS };

// The three passes around cuSOLVER. A matrix that is not finite becomes zeros, since no solver is trusted
// with one.
template <class T>
struct large_kernel {
    using R = real_type<T>;
    large_pass pass;
    matrix_batch batch;
    int64_t matrix;
    double *copy;
    const complex<double> *values;

    DEVICE complex<R> column_major_entry(int64_t x_offset, int64_t index) const {
        return as_complex(batch.load<T>(x_offset, index % batch.n, index / batch.n));
    }

    // Without their signs, doubles are in the order of their bits, and NaN is above infinity.
    DEVICE void note_size(complex<R> entry) const {
        uint64_t re = tn_f64_bits(entry.re) & INT64_MAX;
        uint64_t im = tn_f64_bits(entry.im) & INT64_MAX;
        uint64_t larger_part = re > im ? re : im;
        atomic_min(&batch.header->complement_of_largest, ~larger_part);
    }

    DEVICE double largest_part() const {
        return tn_f64_from_bits(~batch.header->complement_of_largest);
    }

    DEVICE void copy_scaled(complex<R> entry, int64_t index) const {
        double largest = largest_part();
        complex<double> scaled = {};
        if (largest <= DBL_MAX) {
            double scale = large_scale(largest);
            scaled = {entry.re / scale, entry.im / scale};
        }
        if constexpr (IS_REAL<T>) {
            copy[index] = scaled.re;
        } else {
            copy[2 * index] = scaled.re;
            copy[2 * index + 1] = scaled.im;
        }
    }

    DEVICE int32_t outcome_of(double largest) const {
        bool finite = largest <= DBL_MAX;
        if (!finite)
            return TN_EIGVALS_NOT_FINITE;
        if (batch.header->solver_info)
            return TN_EIGVALS_NO_CONVERGENCE;
        return TN_EIGVALS_SOLVED;
    }

    DEVICE void write_result(const int64_t *offsets, int64_t index) const {
        double largest = largest_part();
        int32_t outcome = outcome_of(largest);
        complex<double> value = {NAN, NAN};
        if (outcome == TN_EIGVALS_SOLVED)
            value = values[index] * large_scale(largest);
        batch.store(offsets[0], index, complex<R>{static_cast<R>(value.re), static_cast<R>(value.im)});
        if (index == 0)
            batch.report(matrix, offsets[2], outcome);
    }

    DEVICE void operator()(int64_t index) const {
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&batch.loop, 0, matrix, offsets);
        switch (pass) {
        case large_pass::FIND_LARGEST:
            note_size(column_major_entry(offsets[1], index));
            break;
        case large_pass::COPY_SCALED:
            copy_scaled(column_major_entry(offsets[1], index), index);
            break;
        case large_pass::WRITE_RESULTS:
            write_result(offsets, index);
            break;
        }
    }
};

// The alignment of each part of the workspace, as in cuSOLVER's own allocations.
constexpr size_t ALIGNMENT = 256;

inline size_t align_up(size_t bytes) {
    return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

// Offsets from the copy of the matrix, which comes first.
struct large_offsets {
    size_t values, work;
};

inline large_offsets large_offsets_for(int64_t n, bool is_complex) {
    size_t entry_bytes = is_complex ? sizeof(complex<double>) : sizeof(double);
    size_t matrix_bytes = align_up(static_cast<size_t>(n * n) * entry_bytes);
    size_t values_bytes = align_up(static_cast<size_t>(n) * sizeof(complex<double>));
    return {.values = matrix_bytes, .work = matrix_bytes + values_bytes};
}

template <class T>
tn_status solve_large(const tn_call *call, const matrix_batch &batch, geev_problem problem) {
    large_offsets layout = large_offsets_for(batch.n, problem.is_complex);
    uintptr_t header_end = reinterpret_cast<uintptr_t>(call->workspace) + sizeof(workspace_header);
    char *start = reinterpret_cast<char *>(align_up(header_end));
    problem.matrix = start;
    problem.values = start + layout.values;
    problem.work = start + layout.work;
    problem.info = &batch.header->solver_info;

    for (int64_t matrix = 0; matrix < batch.matrices; matrix++) {
        auto launch_pass = [&](large_pass pass, int64_t count) {
            large_kernel<T> kernel = {
                .pass = pass,
                .batch = batch,
                .matrix = matrix,
                .copy = static_cast<double *>(problem.matrix),
                .values = static_cast<complex<double> *>(problem.values),
            };
            return launch_each(call, count, kernel);
        };

        TRY(CUDA(call->host, cudaMemsetAsync, &batch.header->complement_of_largest, 0xff, sizeof(uint64_t),
                 stream_of(call)));
        TRY(launch_pass(large_pass::FIND_LARGEST, batch.n * batch.n));
        TRY(launch_pass(large_pass::COPY_SCALED, batch.n * batch.n));
        TRY(geev_solve(call, problem));
        TRY(launch_pass(large_pass::WRITE_RESULTS, batch.n));
    }
    return TN_OK;
}

inline tn_status prepare_large(const tn_call *call, tn_prepared *prepared, int64_t n, geev_problem *problem) {
    prepared->flags = TN_KERNEL_WAITS;
    problem->n = n;
    problem->is_complex = tn_dtype_is_complex(call->inputs[0]->dtype);
    TRY(geev_measure(call, problem));
    prepared->workspace_size = sizeof(workspace_header) + ALIGNMENT +
                               large_offsets_for(n, problem->is_complex).work + problem->work_bytes;
    return TN_OK;
}
