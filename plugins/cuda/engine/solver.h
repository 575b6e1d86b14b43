// cuSOLVER's eigenvalues. The call's device must be current.
#pragma once

#include <tenon/plugin.h>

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
