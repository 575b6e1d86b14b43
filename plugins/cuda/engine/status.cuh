// Checking CUDA calls.
#pragma once

#include <cuda_runtime.h>

#include <tenon/plugin.h>

#define TRY(expression)                                                                                      \
    do {                                                                                                     \
        tn_status tried = (expression);                                                                      \
        if (tried != TN_OK)                                                                                  \
            return tried;                                                                                    \
    } while (0)

// Clears an error that is not sticky, so that the caller can go on after running out of memory.
inline tn_status check(const tn_host *host, cudaError_t error, const char *function_name) {
    if (error == cudaSuccess)
        return TN_OK;
    cudaGetLastError();
    tn_status status = error == cudaErrorMemoryAllocation ? TN_OUT_OF_MEMORY : TN_FAILED;
    return tn_fail(host, status, "%s: %s", function_name, cudaGetErrorString(error));
}

#define CUDA(host, function, ...) check(host, function(__VA_ARGS__), #function)

// Does `action` with a device current, and puts the caller's back.
template <class Action>
tn_status on_device(const tn_host *host, int index, Action action) {
    int caller_device = 0;
    TRY(CUDA(host, cudaGetDevice, &caller_device));
    if (caller_device == index)
        return action();
    TRY(CUDA(host, cudaSetDevice, index));
    tn_status status = action();
    tn_status restored = CUDA(host, cudaSetDevice, caller_device);
    return status != TN_OK ? status : restored;
}

inline cudaStream_t stream_of(const tn_call *call) {
    return static_cast<cudaStream_t>(call->stream);
}
