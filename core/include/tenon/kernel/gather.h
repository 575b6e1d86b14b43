/* The error of gather and gather_nd for an index that is out of range. Conformance expects this index first
 * among the message's numbers. */
#ifndef TENON_KERNEL_GATHER_H
#define TENON_KERNEL_GATHER_H

#include <tenon/plugin.h>

static inline int tn_index_is_valid(int64_t index, int64_t length) {
    return index >= -length && index < length;
}

/* `position` is the index's among the indices, in row-major order, and `axis` is that of data. */
static inline tn_status tn_fail_on_index(const tn_call *call, int64_t index, int64_t position, int32_t axis) {
    return tn_fail(call->host, TN_FAILED,
                   "indices holds %lld at position %lld, but axis %d of data has length %lld",
                   (long long)index, (long long)position, axis, (long long)call->inputs[0]->shape[axis]);
}

#endif
