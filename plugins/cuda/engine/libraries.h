// cuSOLVER and cuBLAS. They are loaded at first use, because mapping them takes far longer than most work
// does. Calls on one instance are serialised, and have the call's device current.
#pragma once

#include <tenon/plugin.h>

// The plugin's instance.
struct libraries;
libraries *libraries_create();
void libraries_destroy(libraries *instance);

// A column-major matrix of doubles or of pairs of them, which is overwritten, and its eigenvalues as pairs.
// All on the device.
struct geev_problem {
    int64_t n;
    bool is_complex;
    void *matrix, *values;
    int *info;
    void *work;
    size_t work_bytes;
};

// Sets work_bytes. TN_UNSUPPORTED if cuSOLVER cannot be loaded.
tn_status geev_measure(const tn_call *call, geev_problem *problem);

// Waits for the stream.
tn_status geev_solve(const tn_call *call, const geev_problem &problem);

// A batch of column-major matrices. `pitch` and `batch_stride` are in elements.
struct gemm_operand {
    void *data;
    int pitch;
    bool transposed;
    int64_t batch_stride;
};

// result [m, n] = left [m, k] right [k, n], summed in f32 or f64 with TF32 off.
struct gemm_problem {
    tn_dtype dtype;
    int m, n, k, count;
    gemm_operand left, right, result;
};

// TN_UNSUPPORTED if cuBLAS cannot be loaded.
tn_status gemm_load(const tn_call *call);
tn_status gemm_enqueue(const tn_call *call, const gemm_problem &problem);
