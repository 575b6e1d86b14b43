/* A constant b, packed once in panels of columns. Each panel has the layout that oneDNN chooses for a typical
 * tile, so the form does not depend on a plan's rows or threads. */
#ifndef CPU_ONEDNN_MATMUL_WEIGHTS_H
#define CPU_ONEDNN_MATMUL_WEIGHTS_H

#include "../engine/primitive.h"
#include "matmul_tiling.h"

typedef struct packed_weights {
    axis_split panels;
    memory_desc plain;    /* Of the whole b. */
    primitive typical[2]; /* For a whole panel, and for a short last panel. */
    int64_t panel_bytes;
    int64_t sums_offset; /* 8-bit weights end with the sum of each column. */
    int64_t bytes;
} packed_weights;

/* Destroy `weights` whatever this returns. */
dnnl_status_t weights_describe(packed_weights *weights, dnnl_engine_t engine,
                               const memory_desc whole[MATMUL_OPERANDS]);
void weights_destroy(packed_weights *weights);

dnnl_status_t weights_pack(const packed_weights *weights, const tn_tensor *b, char *form);

#endif
