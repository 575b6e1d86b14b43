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

    // Without one of the call's own, cuBLAS's results may depend on what other streams are doing.
    void *workspace;
    int64_t workspace_bytes;
};

// Room for partial results, should cuBLAS split the inner axis. It needs 16 KiB in any case, and recommends
// 32 MiB at most.
inline int64_t gemm_workspace_bytes(const gemm_problem &problem) {
    double parts = 1 + problem.k / 128.0;
    double wanted = (64 << 10) + parts * problem.m * problem.n * problem.count * sizeof(double);
    return wanted < 32 << 20 ? static_cast<int64_t>(wanted) / 256 * 256 : 32 << 20;
}

// TN_UNSUPPORTED if cuBLAS cannot be loaded.
tn_status gemm_load(const tn_call *call);
tn_status gemm_enqueue(const tn_call *call, gemm_problem problem);
