// cuBLAS's matrix products. The call's device must be current.
#pragma once

#include <tenon/plugin.h>

// A batch of column-major matrices. `pitch` and `batch_stride` are in elements.
struct gemm_operand {
    void *data;
    int pitch;
    bool transposed;
    int64_t batch_stride;
};

// result [m, n] = left [m, k] right [k, n]. Floats are summed in f32 or f64, with TF32 off.
//
// i8 gives i32. Then left must be transposed and right not, and m, k, the pitches and the addresses must be
// multiples of 4.
struct gemm_problem {
    tn_dtype dtype;
    bool has_f32_result; // Though the factors may be f16 or bf16.
    int m, n, k, count;
    gemm_operand left, right, result;

    // Without a workspace of the call's own, cuBLAS's results may depend on what other streams are doing.
    void *workspace;
    int64_t workspace_bytes;
};

// Room for partial results, should cuBLAS split the inner axis. It needs 16 KiB in any case, and recommends
// 32 MiB at most.
inline int64_t gemm_workspace_bytes(const gemm_problem &problem) {
    constexpr double MIN_BYTES = 64 << 10;
    constexpr double MAX_BYTES = 32 << 20;
    constexpr double K_PER_SPLIT = 128;
    constexpr int64_t ALIGNMENT = 256;
    double splits = 1 + problem.k / K_PER_SPLIT;
    double wanted = MIN_BYTES + splits * problem.m * problem.n * problem.count * sizeof(double);
    return static_cast<int64_t>(wanted < MAX_BYTES ? wanted : MAX_BYTES) / ALIGNMENT * ALIGNMENT;
}

// TN_UNSUPPORTED if cuBLAS cannot be loaded.
tn_status gemm_load(const tn_call *call);
tn_status gemm_enqueue(const tn_call *call, gemm_problem problem);

// result = left right + bias in one launch, rounded once. `bias` has m elements of the result's dtype.
// `*is_enqueued` is false if cuBLASLt has no kernel for the problem, and nothing has then been done.
tn_status gemm_enqueue_with_bias(const tn_call *call, gemm_problem problem, const void *bias,
                                 bool *is_enqueued);
