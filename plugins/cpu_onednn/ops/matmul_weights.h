/* A constant b, packed once in strips of columns. Each strip lies as oneDNN likes it for a typical tile, so
 * the form does not depend on a plan's rows or threads. */
#ifndef CPU_ONEDNN_MATMUL_WEIGHTS_H
#define CPU_ONEDNN_MATMUL_WEIGHTS_H

#include "../engine/primitive.h"
#include "matmul_tiling.h"

typedef struct packed_weights {
    axis_split strips;
    layout plain;         /* Of the whole b. */
    primitive typical[2]; /* For a whole strip, and for a last one that is short. */
    int64_t strip_bytes;
    int64_t sums_offset; /* 8-bit weights end with the sum of each column. */
    int64_t bytes;
} packed_weights;

/* Destroy it whatever this returns. */
dnnl_status_t weights_describe(packed_weights *weights, dnnl_engine_t engine,
                               const layout whole[MATMUL_OPERANDS]);
void weights_destroy(packed_weights *weights);

dnnl_status_t weights_pack(const packed_weights *weights, const tn_tensor *b, char *form);

#endif
