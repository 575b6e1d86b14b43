/* Running one primitive over the blocks of a call:
 *
 *     for each block, shared out between the host's threads:
 *         pack the block of x into a dense buffer
 *         run the primitive into a dense buffer for y
 *         correct the results where oneDNN differs from Tenon, and copy them to y
 *
 * So any strides will do, every block has the same shape, and both buffers are still in the cache for the
 * corrections. */
#ifndef CPU_ONEDNN_BLOCKS_H
#define CPU_ONEDNN_BLOCKS_H

#include "primitive.h"

/* oneDNN's kernels hold some offsets in 32 bits. */
enum { MAX_BLOCK_FLOATS = 1 << 26 };

typedef struct block_plan {
    primitive primitive;
    int64_t count, x_floats, y_floats;
    int64_t shared_bytes; /* At the start of the workspace, for what all workers share. A multiple of 64. */
} block_plan;

typedef struct block_buffers {
    float *x, *y;
    void *scratch;
} block_buffers;

typedef dnnl_status_t (*block_fn)(const tn_call *call, int64_t index, const block_buffers *buffers);

uint64_t blocks_workspace(const tn_call *call, const block_plan *blocks);
dnnl_status_t blocks_run(const tn_call *call, const block_plan *blocks, block_fn run);

/* The piece length that cuts an axis into nearly equal pieces of at most `max`, or of 1 if `max` is less. */
static inline int64_t even_piece(int64_t length, int64_t max) {
    return divide_up(length, divide_up(length, max > 1 ? max : 1));
}

#endif
