/* Packing weights into the layout that a primitive has chosen for them. oneDNN calls such a copy a
 * reorder. */
#ifndef CPU_ONEDNN_WEIGHTS_H
#define CPU_ONEDNN_WEIGHTS_H

#include "primitive.h"

/* What a primitive has chosen for one of its operands. */
static inline memory_desc chosen_layout(const primitive *user, dnnl_query_t role) {
    return (memory_desc){.like = user->handle, .role = role};
}

/* The size of a primitive's packed weights, as a multiple of 64. */
static inline int64_t weights_bytes(const primitive *user) {
    return whole_cache_lines(compat_chosen_bytes(user->handle, dnnl_query_weights_md));
}

/* dnnl_unimplemented if oneDNN has no such copy, as for some layouts of 8-bit weights. */
dnnl_status_t check_reorder(const primitive *user, const memory_desc *plain);

/* `target` has weights_bytes. */
dnnl_status_t reorder_weights(const primitive *user, const memory_desc *plain, const void *source,
                              void *target);

/* Copies between any two layouts. */
dnnl_status_t reorder(dnnl_engine_t engine, argument source, argument target);

#endif
