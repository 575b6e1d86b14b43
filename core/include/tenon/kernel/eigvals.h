/* How eigvals reports matrices that it cannot solve, so that every backend gives the same message. */
#ifndef TENON_KERNEL_EIGVALS_H
#define TENON_KERNEL_EIGVALS_H

#include <tenon/plugin.h>

/* The values of the `info` output. */
enum { TN_EIGVALS_SOLVED = 0, TN_EIGVALS_NOT_FINITE = 1, TN_EIGVALS_NO_CONVERGENCE = 2 };

#define TN_EIGVALS_NO_FAILURE UINT64_MAX

/* A failed matrix, by its row-major place in the batch. The smallest such code is the one to report. */
TN_INLINE uint64_t tn_eigvals_failure(int64_t matrix, int32_t info) {
    return (uint64_t)matrix << 1 | (info == TN_EIGVALS_NO_CONVERGENCE);
}

/* Lowers `*first`, which starts as TN_EIGVALS_NO_FAILURE, if this matrix failed. Safe from any host thread.
 */
static inline void tn_eigvals_note(uint64_t *first, int64_t matrix, int32_t info) {
    if (info == TN_EIGVALS_SOLVED)
        return;
    uint64_t code = tn_eigvals_failure(matrix, info), seen = __atomic_load_n(first, __ATOMIC_RELAXED);
    while (code < seen &&
           !__atomic_compare_exchange_n(first, &seen, code, 1, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

/* What run returns. A failed matrix fails the call only if the caller did not ask for `info`. */
static inline tn_status tn_eigvals_status(const tn_call *call, uint64_t first) {
    if (first == TN_EIGVALS_NO_FAILURE || call->outputs[1])
        return TN_OK;
    return tn_fail(call->host, TN_FAILED, "matrix %llu %s; ask for the info output to get the others",
                   (unsigned long long)(first >> 1),
                   first & 1 ? "did not converge" : "is not finite: it holds NaN or infinity");
}

#endif
