/* conv's filters as the packed B of a gemm: a matrix for each group, with a column for each filter, and with
 * k = (kh, kw, c). Constant filters are prepacked, and others are packed a block at a time. The bytes of a
 * depthwise conv_integer become f32. */
#ifndef CPU_SIMD_CONV_FILTERS_H
#define CPU_SIMD_CONV_FILTERS_H

#include "../../engine/gemm/weights.h"

typedef struct filter_panels {
    weights_format format; /* The form has no column sums and no flag. */
    bool is_prepacked;     /* w is a constant, and in a run its data is the form. */
} filter_panels;

#define filters_format PER_ISA(filters_format)
weights_format filters_format(const tn_tensor *w, int64_t groups);

/* From w into its panels, or with `unpacks` back into w. */
#define copy_filter_panels PER_ISA(copy_filter_panels)
void copy_filter_panels(const tn_host *host, const tn_tensor *w, int64_t groups, const void *memory,
                        bool unpacks);

/* Asks for the form if w is a constant. `groups` is the number of matrices, and need not be conv's groups. */
#define use_filter_panels PER_ISA(use_filter_panels)
tn_status use_filter_panels(const tn_call *call, tn_prepared *prepared, int64_t groups,
                            filter_panels *panels);

static inline bool filters_need_buffer(const filter_panels *panels) {
    return !panels->is_prepacked || needs_widening(panels->format.kernel);
}

/* A pack_b, which widens 16-bit filters. `buffer` is NULL unless filters_need_buffer. */
#define pack_filters PER_ISA(pack_filters)
b_view pack_filters(const tn_tensor *w, const filter_panels *panels, const gemm_block *block, char *buffer);

#endif
