/* eigvals: the loop over a batch, and how to report matrices that cannot be solved, so that every backend
 * gives the same message. */
#ifndef TENON_KERNEL_EIGVALS_H
#define TENON_KERNEL_EIGVALS_H

#include <tenon/kernel/loop.h>
#include <tenon/plugin.h>

/* Where a call's matrices and results lie. Strides are in bytes. */
typedef struct tn_eigvals_batch {
    tn_loop loop; /* Row-major over the matrices. Its operands are w, x and info. */
    int64_t n, matrices;
    int64_t row_stride, column_stride; /* Of x. */
    int64_t value_stride;              /* Of w. */
} tn_eigvals_batch;

/* `batch` starts as all zeros. */
TN_INLINE void tn_eigvals_batch_of(const tn_call *call, tn_eigvals_batch *batch) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *w = call->outputs[0];
    const tn_tensor *info = call->outputs[1];
    for (int32_t back = 0; back < x->rank - 2; back++)
        tn_loop_add(&batch->loop, x->shape[x->rank - 3 - back], tn_broadcast_stride(w, back + 1),
                    tn_broadcast_stride(x, back + 2), tn_broadcast_stride(info, back), 0);
    tn_loop_merge(&batch->loop);
    batch->n = x->shape[x->rank - 1];
    batch->matrices = tn_loop_count(&batch->loop, 0);
    batch->row_stride = tn_broadcast_stride(x, 1);
    batch->column_stride = tn_broadcast_stride(x, 0);
    batch->value_stride = tn_broadcast_stride(w, 0);
}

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
    uint64_t code = tn_eigvals_failure(matrix, info);
    uint64_t seen = __atomic_load_n(first, __ATOMIC_RELAXED);
    while (code < seen) {
        /* A failed exchange updates `seen`. */
        int stored = __atomic_compare_exchange_n(first, &seen, code, 1, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
        if (stored)
            return;
    }
}

/* What run returns. A failed matrix fails the call only if the caller did not ask for `info`. */
static inline tn_status tn_eigvals_status(const tn_call *call, uint64_t first) {
    if (first == TN_EIGVALS_NO_FAILURE || call->outputs[1])
        return TN_OK;
    unsigned long long matrix = first >> 1;
    const char *reason = first & 1 ? "did not converge" : "is not finite: it holds NaN or infinity";
    return tn_fail(call->host, TN_FAILED, "matrix %llu %s; ask for the info output to get the others", matrix,
                   reason);
}

#endif
