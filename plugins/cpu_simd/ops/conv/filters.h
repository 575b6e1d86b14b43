/* conv's filters as the panels of a product. A step is one tap of one channel, and the channels change
 * fastest. Every path sums in that order. */
#ifndef CPU_SIMD_OPS_CONV_FILTERS_H
#define CPU_SIMD_OPS_CONV_FILTERS_H

#include "../../engine/gemm/weights.h"

typedef struct filter_panels {
    weights_layout layout; /* Of one group. */
    bool is_packed;        /* The filters are a constant, and their data is the form. */
} filter_panels;

/* Asks for the form if w is a constant. The panels need not follow conv's own groups. */
#define use_filter_panels PER_ISA(use_filter_panels)
tn_status use_filter_panels(const tn_call *call, tn_prepared *prepared, int64_t groups,
                            filter_panels *panels);

static inline bool filters_need_buffer(const filter_panels *panels) {
    return !panels->is_packed || is_half(panels->layout.type);
}

/* The block's matrix is the group. */
#define feed_filters PER_ISA(feed_filters)
b_view feed_filters(const tn_tensor *w, const filter_panels *panels, const product_block *block,
                    char *buffer);

#endif
